"""Regression: each row has one number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyRegressor

from fastal._data._targets import read_numbers
from fastal._labels._checks import LabelChecks
from fastal._labels._number_cells import NumberCells
from fastal._labels._task import ReadLabels, Task, support
from fastal._models import (
    Model,
    as_committee,
    fit_as_given,
    fit_members,
    fused_bootstrap,
    is_regression,
    steps_of,
    unfreeze,
)
from fastal._models._auto import AutoRegressor
from fastal._validation import Floats, Positions


class Regression(Task):
    name = "regression"
    is_numeric = True
    metrics = "mae", "rmse", "found"
    audit_metrics = "mae", "rmse"
    default_metrics = replay_metrics = ("rmse",)
    doubt_powers = 0.5, 0.5

    def __init__(self, classes: Any = None) -> None:
        if classes is not None:
            raise ValueError(
                "classes lists the labels that are allowed, but in regression a label "
                "is any number. Leave classes out."
            )

    def read(
        self,
        labels: Any,
        name: str,
        rows: Positions | None = None,
        checks: LabelChecks | None = None,
    ) -> ReadLabels:
        return ReadLabels(*read_numbers(labels, name, rows), self)

    def present(self, labels: NDArray[Any]) -> Floats:
        return labels.astype(np.float64)

    def verdict(self, votes: Sequence[Any], weights: Sequence[float] = ()) -> Any:
        amounts, totals = zip(
            *sorted(support(zip(votes), weights).items()), strict=True
        )
        below = np.cumsum(totals)
        at = below.searchsorted(below[-1] / 2)
        return None if 2 * below[at] == below[-1] else amounts[at]

    def table(self, labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return labels, labels[:0]

    @staticmethod
    def cell_reader(classes: Sequence[str] | None) -> NumberCells:
        return NumberCells(classes)

    def summary(self, labels: Sequence[Any], classes: Sequence[str]) -> dict[str, Any]:
        figures = np.quantile(labels, [0, 0.5, 1]).tolist() if labels else []
        return {"values": dict(zip(("min", "median", "max"), figures, strict=False))}

    def check_estimator(self, estimator: Any) -> None:
        last = steps_of(unfreeze(estimator))[-1]
        classifies = any(
            hasattr(last, a) for a in ("predict_proba", "decision_function")
        )
        if not hasattr(last, "predict") or (classifies and not is_regression(last)):
            raise TypeError(
                f"Regression needs a regressor, and {estimator!r} is not one. For "
                'labels that are classes, use task="classification".'
            )

    def default_model(self) -> Any:
        return AutoRegressor()

    def fit(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        weights: Floats | None = None,
    ) -> Any:
        try:
            return fit_as_given(estimator, X, labels, weights)
        except Exception:
            # Some regressors, such as CatBoost's, refuse a constant.
            if self.can_fit(labels):
                raise
            return DummyRegressor(strategy="median").fit(X, labels)

    def committee(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        counts: NDArray[np.int32],
        rng: np.random.Generator,
        n_threads: int,
    ) -> Model:
        none, strata = np.empty(0), np.zeros(len(labels), np.intp)
        fused = fused_bootstrap(estimator, X, none, labels, counts, n_threads)
        return fused or as_committee(
            fit_members(self.fit, estimator, X, labels, strata, counts, rng, n_threads),
            none,
        )

    def disagreement(self, measure: str) -> str:
        return "variance"

    def movement(self, change: Floats, labels: NDArray[Any]) -> float:
        return float(np.abs(change).mean() / max(labels.std(), np.finfo(float).tiny))

    def targets(self, frozen: Any = None) -> list[Any]:
        return ["max", "min"]

    def hits(self, labels: NDArray[Any], target: Any) -> NDArray[np.bool_]:
        """Say which labels are in the highest hundredth of them, or the lowest."""
        signed = -labels if target == "min" else labels
        return np.asarray(signed >= np.quantile(signed, 0.99))
