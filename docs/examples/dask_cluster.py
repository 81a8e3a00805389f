"""Query Parquet files through a Dask cluster. It needs the ``dask`` extra."""

from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.datasets import make_classification

import fastal


def main(folder: str) -> None:
    """Write a pool in eight files, and choose a batch from them."""
    X, y = make_classification(200_000, 16, n_informative=8, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x")
    dd.from_pandas(frame, npartitions=8).to_parquet(folder)

    # Any Client will do, provided that its workers have fastal installed.
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        learner = fastal.ActiveLearner(
            dd.read_parquet(folder), fastal.BootstrapLV(), random_state=0
        )
        learner.run(lambda rows: y[rows], budget=300, batch_size=100)
        batch = learner.query(100)

    local = fastal.ActiveLearner(frame, fastal.BootstrapLV(), random_state=0)
    local.run(lambda rows: y[rows], budget=300, batch_size=100)
    print("same batch as in memory:", (batch == local.query(100)).all())


# Worker processes import this file, and must not start clusters of their own.
if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(scratch)
