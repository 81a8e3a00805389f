"""scikit-learn's linear classifiers and regressors, through the linear kernel."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import log_expit
from sklearn import linear_model as sk
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import LinearSVC, LinearSVR

from fastal._data import (
    call_on,
    is_off_host,
    is_on_host,
    is_tensor,
    local_pool,
    to_numpy,
)
from fastal._data._numeric import NumericInput
from fastal._data._sparse import canonical
from fastal._models import _device
from fastal._models._generic import ADD_PROBABILITIES, GenericModel
from fastal._models._head import Head, dense_rows, probabilities
from fastal._models._model import Model, classes_of
from fastal._selection import Scorer, Screened
from fastal._validation import Floats

#: How each type's decisions become its answer. A subclass may answer otherwise.
_LINKS = {
    **dict.fromkeys(
        [sk.LogisticRegression, sk.LogisticRegressionCV, LinearDiscriminantAnalysis],
        "softmax",
    ),
    **dict.fromkeys(
        [LinearSVC, sk.Perceptron, sk.RidgeClassifier, sk.RidgeClassifierCV], "decision"
    ),
    **dict.fromkeys(
        [sk.LinearRegression, sk.Ridge, sk.RidgeCV, sk.Lasso, sk.LassoCV, LinearSVR],
        "number",
    ),
    **dict.fromkeys(
        [sk.ElasticNet, sk.ElasticNetCV, sk.HuberRegressor, sk.SGDRegressor], "number"
    ),
}
_SGD_LINKS = {"log_loss": "one_against_rest", "modified_huber": None}
_METHODS = {"predict", "predict_proba", "decision_function"}


class LinearModel(Model):
    """Decisions in double precision, whatever the rows' type.

    Rows that the kernel cannot read, or that are not finite, go to the estimator, so
    that what it accepts and how it refuses stay its own.
    """

    concurrent = True
    reads_stored = True

    def __init__(self, estimator: Any, head: Head, link: str) -> None:
        self._estimator, self._head, self._link = estimator, head, link
        self._columns = NumericInput.of(estimator)
        self.classes = classes_of(estimator)
        self.has_proba = link in ("softmax", "one_against_rest")
        self.route = "native linear kernel"

    @classmethod
    def adopt(cls, estimator: Any) -> Model | None:
        link = _link_of(estimator)
        if link is None or not {"coef_", "n_features_in_"} <= vars(estimator).keys():
            return None
        weights, n_classes = estimator.coef_, len(classes_of(estimator))
        weights = weights.toarray() if sp.issparse(weights) else weights
        if not isinstance(weights, np.ndarray):
            return GenericModel(estimator, "its weights are not NumPy's")
        head = Head(weights, np.ravel(estimator.intercept_))
        shape = n_classes if n_classes > 2 else 1, estimator.n_features_in_
        if head.weights.shape != shape or n_classes == 1 or _gives_tags(estimator):
            return GenericModel(estimator, "it has several targets, or one class")
        return cls(
            estimator,
            head,
            "softmax" if link == "one_against_rest" and n_classes == 2 else link,
        )

    def proba(self, X: Any) -> Floats:
        if not self.has_proba:
            name = self._columns.owner
            raise TypeError(f"{name} has no predict_proba. {ADD_PROBABILITIES}")
        decisions = self._decisions(X)
        is_softmax = self._link == "softmax"
        return probabilities(decisions if is_softmax else log_expit(decisions))

    def affinity(self, X: Any) -> Floats:
        if self.has_proba:
            return self.proba(X)
        decisions = self._decisions(X)
        return decisions * [-0.5, 0.5] if len(self.classes) == 2 else decisions

    def predict(self, X: Any) -> NDArray[Any]:
        decisions = self._decisions(X)
        if self._link == "number":
            return decisions[:, 0]
        if len(self.classes) == 2:
            return self.classes[(decisions[:, 0] > 0).astype(np.intp)]
        return self.classes[decisions.argmax(axis=1)]

    def features(self, X: Any) -> Any:
        return local_pool(X).take(slice(None))

    def proba_and_features(self, X: Any) -> tuple[Any, Any]:
        if self._link == "softmax" and (decisions := self._on_device(X)) is not None:
            return _device.proba_of(decisions), X
        return self.proba(X), X

    def reduce(self, X: Any, measure: str, **options: int) -> Floats:
        name = self._uncertainty(measure)
        if name and (decisions := self._on_device(X)) is not None:
            scores = _device.uncertainty_of_logits(decisions, name)
            return _device.to_floats(scores)
        return super().reduce(X, measure)

    def scorer(self, measure: str, *, sampled: bool, majority: int = 0) -> Scorer:
        scorer = super().scorer(measure, sampled=sampled, majority=majority)
        score = scorer.score
        if self._head.can_screen and (name := self._uncertainty(measure)):
            # Bytes bound the entropy too loosely to rule much out.
            kinds = [False] if name == "entropy" else [True, False]
            stages = [partial(self._ceilings, name, in_bytes) for in_bytes in kinds]
            score = Screened(score, stages)
        return replace(scorer, score=score, row_bytes=self.row_bytes // 2)

    def _uncertainty(self, measure: str) -> str | None:
        """Return the kernel's name for a measure that it knows."""
        if self._link == "decision":
            return "decision_gap" if measure == "margin" else None
        is_known = measure in ("least_confident", "margin", "entropy")
        return measure if is_known and self._link == "softmax" else None

    def _ceilings(
        self, measure: str, in_bytes: bool, X: Any, bar: float
    ) -> Floats | None:
        if in_bytes and not self._head.gains_by_bytes:
            return None
        rows = self._rows(X)
        if not isinstance(rows, tuple):
            return None
        # Down columns, one output's exact sum is quicker than gathering rows to bound.
        if self._head.n_outputs == 1 and rows[0].strides[0] == rows[0].itemsize:
            return None
        return self._head.ceilings(rows, measure, bar, in_bytes=in_bytes)

    def _on_device(self, X: Any) -> Any:
        """Return the decisions of rows that kernels cannot reach, if all is well."""
        if not is_off_host(X) or X.shape[1:] != (self._head.n_features,):
            return None
        return _device.decide(X, self._head)

    def _decisions(self, X: Any) -> Floats:
        if (found := self._on_device(X)) is not None:
            return _device.to_floats(found)
        rows = self._rows(X)
        if rows is not None and (found := self._head.decide(rows)) is not None:
            return found
        X = canonical(X.tocsr()) if sp.issparse(X) else self.features(X)
        method = "predict" if self._link == "number" else "decision_function"
        found = np.array(call_on(getattr(self._estimator, method), X), float, order="C")
        if np.isnan(found).any():
            raise ValueError(
                f"{self._columns.owner}.{method} gave NaN: X has values that are too "
                "large, or the model's weights are not finite."
            )
        # A decision that has overflowed still tells the class.
        found = found if self._link == "number" else found.clip(-1e300, 1e300)
        return found.reshape(len(found), -1)

    def _rows(self, X: Any) -> Any:
        """Return dense or CSR rows for the head, or None if it cannot read them."""
        brains = getattr(X, "itemsize", 0) == 2 and str(X.dtype).endswith("bfloat16")
        if is_tensor(X):
            if not is_on_host(X):
                return None
            X = _device.bits_of(X) if brains else to_numpy(X)
        if type(X) is np.ndarray and X.ndim == 2 and (brains or X.dtype.kind in "biuf"):
            if X.shape[1] != self._head.n_features or self._columns.names:
                self._columns.read(X)
            return dense_rows(X, brains=brains)
        table = self._columns.read(X)
        try:
            matrix = table.matrix()
            matrix = table.numbers() if matrix is None else matrix
        except (TypeError, ValueError):
            return None
        return matrix.tocsr() if sp.issparse(matrix) else dense_rows(matrix)


def _link_of(estimator: Any) -> str | None:
    link = _LINKS.get(type(estimator))
    if type(estimator) is sk.SGDClassifier:
        link = _SGD_LINKS.get(estimator.loss, "decision")
    if link is None or _METHODS & vars(estimator).keys():
        return None
    # Older versions of scikit-learn link these otherwise.
    if link == "softmax" and (
        getattr(estimator, "multi_class", None) in ("ovr", "multinomial")
        or (estimator.solver == "liblinear" and len(classes_of(estimator)) > 2)
    ):
        return None
    return link


def _gives_tags(estimator: Any) -> bool:
    """Say whether a ridge classifier was fitted on several tags a row."""
    binarizer = getattr(estimator, "_label_binarizer", None)
    return str(getattr(binarizer, "y_type_", "")).startswith("multilabel")
