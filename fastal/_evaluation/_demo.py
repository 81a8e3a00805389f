"""``python -m fastal demo``: what Bootstrap-LV saves on scikit-learn's digits."""

from importlib.util import find_spec
from pathlib import Path

from sklearn.datasets import load_digits

from fastal._evaluation._simulate import simulate
from fastal._strategies import BootstrapLV, RandomSampling

_REPEATS = 20


def demo(plot: Path) -> None:
    """Print the labels saved and, with matplotlib, draw the curves into ``plot``."""
    # The largest bundled set, with the task that the paper's optdigits is given.
    X, digit = load_digits(return_X_y=True)
    print(
        f"Learning the probability that a handwritten digit is an 8: {len(X):,} "
        f"images, {_REPEATS} random splits."
    )
    strategies = {"Bootstrap-LV": BootstrapLV(), "random": RandomSampling()}
    result = simulate(
        X,
        digit == 8,
        strategies,
        n_repeats=_REPEATS,
        metrics=["bmae", "auc"],
        random_state=0,
        n_jobs=1,
    )
    print(
        "\nLabels saved against random sampling, for probabilities as near those of a "
        "model\nthat has every label (BMAE), with 95% intervals:\n"
    )
    print(result.table("random", "bmae"))
    saved = result.savings("Bootstrap-LV", "random", "bmae")
    print(
        f"\nOver runs of {result.n_labels[0]} to {result.n_labels[-1]:,} labels, "
        f"Bootstrap-LV saved {saved.mean_saving.value:,.0f} labels on average, or "
        f"{saved.mean_relative_saving.value:.0%}."
    )
    if find_spec("matplotlib") is None:
        print("To draw the learning curves, install matplotlib.")
        return
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    result.plot("bmae", left).set_title("Error of the probabilities (lower is better)")
    result.plot("auc", right).set_title("Ranking (higher is better)")
    figure.savefig(plot, dpi=120)
    print(f"The learning curves are in {plot}.")
