"""Regression: each row has one number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyRegressor

from fastal._data._targets import read_numbers
from fastal._models import (
    Model,
    as_committee,
    first_kind,
    fit_as_given,
    fit_members,
    is_regression,
    steps_of,
    unfreeze,
)
from fastal._models._auto import AutoRegressor
from fastal._round._task import Reading, Task
from fastal._validation import Floats, Positions


class Regression(Task):
    name = "regression"

    def __init__(self, classes: Any = None) -> None:
        if classes is not None:
            raise ValueError(
                "classes lists the labels that are allowed, but in regression a label "
                "is any number. Leave classes out."
            )

    def read(self, labels: Any, name: str, rows: Positions | None = None) -> Reading:
        return Reading(*read_numbers(labels, name, rows), self)

    def present(self, labels: NDArray[Any]) -> Floats:
        return labels.astype(np.float64)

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

    def fit(self, estimator: Any, X: Any, labels: NDArray[Any]) -> Any:
        try:
            return fit_as_given(estimator, X, labels)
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
        fused = first_kind("bootstrap", estimator, X, none, labels, counts, n_threads)
        return fused or as_committee(
            fit_members(self.fit, estimator, X, labels, strata, counts, rng, n_threads),
            none,
        )

    def movement(self, change: Floats, labels: NDArray[Any]) -> float:
        return float(np.abs(change).mean() / max(labels.std(), np.finfo(float).tiny))
