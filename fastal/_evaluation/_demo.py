"""``fastal demo``: a whole pool with a proof, and Bootstrap-LV beside random rows."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray
from sklearn.datasets import load_digits

from fastal._evaluation._figure import check_plot, panels
from fastal._evaluation._result import Simulation
from fastal._evaluation._simulate import simulate
from fastal._learner import ActiveLearner
from fastal._strategies import BootstrapLV, LabelAll, RandomSampling

_MAX_ERROR, _BATCH, _REPEATS, _BAR = 0.05, 25, 20, 36
_ARMS = {"random rows": RandomSampling(), "Bootstrap-LV": BootstrapLV()}


class _Look(NamedTuple):
    """The pool's labels after a batch."""

    n_asked: int
    n_wrong: int
    bound: float | None


def demo(plot: Path | None) -> None:
    """Run both parts on scikit-learn's digits, and draw them if ``plot`` is given."""
    if plot is not None:
        check_plot(plot)
    X, digits = load_digits(return_X_y=True)
    looks = _label_all(X, digits)
    # This is the task that the Bootstrap-LV paper's set of digits is given.
    result = _compare(X, digits == 8)
    if plot is None:
        print("\nTo label the digits yourself, in a browser: fastal demo --label")
    else:
        _draw(looks, len(X), result, plot)
        print(f"\nThe curves are in {plot}.")


def _label_all(X: NDArray[Any], truth: NDArray[Any]) -> list[_Look]:
    print(
        f"Labelling {len(X):,} handwritten digits, with at most {_MAX_ERROR:.0%} "
        "wrong.\nfastal asks for a few labels at a time, and its model gives the rest."
        "\n\n  asked   wrong (which fastal cannot see)",
        flush=True,
    )
    learner = ActiveLearner(X, LabelAll(_MAX_ERROR), random_state=0, n_jobs=1)
    looks: list[_Look] = []
    while len(rows := learner.query(_BATCH)):
        learner.teach(rows, truth[rows])
        result = learner.all_labels()
        n_wrong = int((result.labels != truth).sum())
        looks.append(_Look(len(learner.labeled_rows), n_wrong, result.error_bound))
        if len(looks).bit_count() == 1:  # batches 1, 2, 4, 8 and so on
            _show(looks)
    if len(looks).bit_count() != 1:
        _show(looks)
    n_asked, n_wrong, bound = looks[-1]
    print(
        f"\nIt asked for {n_asked:,} labels, which is {n_asked / len(X):.0%} of the "
        f"pool.\nIt proved, with 95% confidence, that at most {bound:.1%} of all "
        f"labels are wrong.\nIn truth {n_wrong:,} of {len(X):,} are wrong, which is "
        f"{n_wrong / len(X):.1%}.",
        flush=True,
    )
    return looks


def _show(looks: list[_Look]) -> None:
    n_asked, n_wrong, _ = looks[-1]
    bar = "#" * math.ceil(_BAR * n_wrong / looks[0].n_wrong)
    print(f"{n_asked:7,}   {n_wrong:5,} {bar}".rstrip(), flush=True)


def _compare(X: NDArray[Any], y: NDArray[Any]) -> Simulation:
    print(
        "\nBootstrap-LV chooses the rows that improve a model's probabilities."
        f"\nHere one tree learns whether a digit is an 8, on {_REPEATS} random splits.",
        flush=True,
    )
    result = simulate(
        X,
        y,
        _ARMS,
        n_phases=15,
        batch_size=_BATCH,
        n_repeats=_REPEATS,
        metrics=["brier"],
        random_state=0,
        n_jobs=1,
        progress=False,
    )
    shown = [3, 7, 15]
    counts = "".join(f"{f'{n} labels':>13}" for n in result.n_labels[shown])
    print(f"\n  {'squared error':13}{counts}")
    for name, curves in result.curves.items():
        errors = curves["brier"].mean(axis=0)[shown]
        print(f"  {name:13}" + "".join(f"{error:13.4f}" for error in errors))
    verdict = result._verdict("Bootstrap-LV", "random rows", "brier")
    print(f"\nFor the same error, {verdict}.")
    return result


def _draw(looks: list[_Look], n_rows: int, result: Simulation, plot: Path) -> None:
    with panels(plot, 2) as (left, right):
        asked = [look.n_asked for look in looks]
        wrong = [100 * look.n_wrong / n_rows for look in looks]
        bounds = [100 * (math.nan if x.bound is None else x.bound) for x in looks]
        left.plot(asked, wrong, label="truly wrong")
        left.plot(asked, bounds, "o-", label="proved limit")
        left.axhline(100 * _MAX_ERROR, color="gray", linestyle=":", label="goal")
        left.set(xlabel="Labels", ylabel="Wrong labels in the pool (%)")
        left.set(title="Labelling every digit", ylim=(0, 1.05 * max(wrong)))
        left.legend(frameon=False)
        result.plot("brier", right).set_title("Learning whether a digit is an 8")
