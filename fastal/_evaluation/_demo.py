"""``fastal demo``: random rows, Bootstrap-LV and Auto on scikit-learn's digits."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from fastal._evaluation._labels_saved import labels_needed, steady
from fastal._evaluation._result import Simulation
from fastal._evaluation._simulate import simulate
from fastal._models._auto import AutoClassifier
from fastal._pet import PETClassifier
from fastal._strategies import Auto, BootstrapLV, RandomSampling

_REPEATS = 5
_TREE, _MODEL = "random rows, one tree", "random rows, Auto's model"
# Each strategy is judged against its own model, so that the model gets no credit.
_BASELINES = {"Bootstrap-LV, one tree": _TREE, "Auto": _MODEL}


def demo(plot: Path) -> None:
    """Print the labels saved and, with matplotlib, draw the curves into ``plot``."""
    # The largest bundled set, with the task that the paper's optdigits is given.
    X, digit = load_digits(return_X_y=True)
    print(
        f"Learning whether a handwritten digit is an 8, from {len(X):,} images.\n"
        f"Each method labels 20 at a time, on the same {_REPEATS} random splits.",
        flush=True,
    )
    arms = {
        _TREE: (RandomSampling(), PETClassifier()),
        "Bootstrap-LV, one tree": (BootstrapLV(), PETClassifier()),
        _MODEL: (RandomSampling(), AutoClassifier()),
        "Auto": Auto(),
    }
    result = simulate(
        X,
        digit == 8,
        arms,
        n_phases=10,
        batch_size=20,
        n_repeats=_REPEATS,
        metrics=["brier", "accuracy"],
        random_state=0,
        n_jobs=1,
    )
    _report(result)
    if find_spec("matplotlib") is None:
        print("To draw the learning curves: pip install matplotlib")
    else:
        _draw(result, plot)
        print(f"The learning curves are in {plot}.")


def _report(result: Simulation) -> None:
    heading = f"After {result.n_labels[-1]} labels"
    print(f"\n{heading:27}  accuracy  Brier score  labels saved")
    for name, curves in result.curves.items():
        accuracy, brier = (curves[key][:, -1].mean() for key in ("accuracy", "brier"))
        line = f"{name:27}  {accuracy:8.1%}  {brier:11.4f}"
        if name in _BASELINES:
            line += f"  {_saved(result, name):z12.0%}"
        print(line)
    print(
        "\nThe Brier score is the squared error of the probabilities: lower is better."
        "\nLabels saved compares a strategy with the line above it, which is the same"
        "\nmodel on random rows: how much sooner it reached that line's Brier score."
        "\nIf it ended worse, the figure is how much sooner that line reached its"
        "\nscore, with a minus sign.\n"
    )


def _saved(result: Simulation, name: str) -> float:
    """Return the saving at the scores that are printed, so that the two agree."""
    arms = name, _BASELINES[name]
    ours, theirs = (result.curves[arm]["brier"].mean(axis=0) for arm in arms)
    better, sign = (ours, 1) if ours[-1] <= theirs[-1] else (theirs, -1)
    score = np.maximum(ours[-1:], theirs[-1:])
    needed = labels_needed(result.n_labels, steady(better), score)[0]
    return float(sign * (1 - needed / result.n_labels[-1]))


def _draw(result: Simulation, plot: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    result.plot("accuracy", left).set_title("Right answers (higher is better)")
    result.plot("brier", right).set_title(
        "Error of the probabilities (lower is better)"
    )
    right.get_legend().remove()
    figure.savefig(plot, dpi=120)
