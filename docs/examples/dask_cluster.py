"""Label Parquet files with ACMS on a cluster that loses a worker. It needs ``dask``."""

import os
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client, LocalCluster
from sklearn.datasets import make_blobs

import fastal


def main(folder: str) -> None:
    """Write a pool in eight files, and label it there and in memory."""
    X, y = make_blobs(80_000, 16, centers=20, cluster_std=5, random_state=0)
    frame = pd.DataFrame(X).add_prefix("x")
    dd.from_pandas(frame, npartitions=8).to_parquet(folder)

    # Any Client will do, provided that its workers have fastal installed.
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        learner = fastal.ActiveLearner(
            dd.read_parquet(folder), fastal.ACMS(), random_state=0
        )
        learner.run(lambda rows: y[rows], budget=120, batch_size=40)

        # Kill a worker. Its partitions are read again, and their caches rebuilt.
        address, pid = client.run(os.getpid).popitem()
        os.kill(pid, 9)
        print("killed the worker at", address)

        learner.run(lambda rows: y[rows], budget=120, batch_size=40)
        labels = learner.explain().predicted
    print(f"{(labels == y).mean():.1%} of {len(y):,} rows have the right label")

    local = fastal.ActiveLearner(frame, fastal.ACMS(), random_state=0)
    local.run(lambda rows: y[rows], budget=240, batch_size=40)
    same = (learner.labeled_rows == local.labeled_rows).all()
    print("same batches as in memory:", same)


# Worker processes import this file, and must not start clusters of their own.
if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(scratch)
