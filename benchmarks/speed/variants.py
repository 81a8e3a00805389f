"""The same round on other data, with another library's model, or on two threads."""

from collections.abc import Iterator
from functools import partial

from sklearn.linear_model import LogisticRegression

import fastal
from benchmarks.harness import Row
from benchmarks.speed._contenders import TREE, fastal_round, peer_round, script_round
from benchmarks.speed._setting import Setting


def measure(setting: Setting) -> Iterator[Row]:
    """Race each round against its baseline."""
    X, y = setting.vectors()
    labels = y[: setting.n_labels]
    peer = {"scikit-activeml": partial(peer_round, X, labels, LogisticRegression(C=20))}
    yield from setting.compare("Auto on V", partial(fastal_round, X, labels), peer)

    X, y = setting.table()
    many = partial(fastal_round, X, y[: 10 * setting.n_labels])
    yield from setting.compare("Auto, 20,000 labels", many, {})

    labels = y[: setting.n_labels]
    ours = partial(fastal_round, X, labels, fastal.BootstrapLV())
    script = partial(script_round, X, labels)
    yield from setting.compare(
        "Bootstrap-LV, two threads",
        partial(ours, n_jobs=2),
        {"the script": partial(script, threads=2)},
        threads=2,
    )
    yield from setting.compare(
        "Bootstrap-LV, scikit-learn's trees",
        partial(ours, estimator=TREE),
        {"the script": script},
    )
