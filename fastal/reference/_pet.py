"""Unpruned C4.5 with Laplace leaves, in NumPy."""

import sys
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TOLERANCE = 1e-6


@dataclass
class _Node:
    counts: Floats
    share: float = 1.0
    feature: int = -1
    threshold: float = np.nan
    children: dict[int, "_Node"] = field(default_factory=dict)
    errors: float = 0.0

    def branches(self, X: Floats, rows: NDArray[np.intp]) -> Floats:
        """Return the branch that each row takes, or NaN."""
        x = X[rows, self.feature]
        if np.isnan(self.threshold):
            return x
        return np.where(np.isnan(x), np.nan, x > self.threshold)


class _Split(NamedTuple):
    feature: int
    gain: float
    ratio: float
    middle: float


def _xlogx(x: Any) -> Any:
    return x * np.log2(np.maximum(x, 1e-300))


def _bits(counts: NDArray[Any]) -> Any:
    """Return entropy times weight, along the last axis."""
    return _xlogx(counts.sum(axis=-1)) - _xlogx(counts).sum(axis=-1)


class PETClassifier:
    """The twin of `fastal.PETClassifier`, for dense arrays and frames."""

    def __init__(
        self,
        min_samples_leaf: int = 2,
        categorical_features: Any = "from_dtype",
        *,
        n_jobs: int | None = -1,
    ) -> None:
        self.min_samples_leaf = min_samples_leaf
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree."""
        self.classes_, y = np.unique(np.asarray(y), return_inverse=True)
        weights = np.ones(len(y)) * (1 if sample_weight is None else sample_weight)
        if weights.max() < 1:
            weights = _as_counts(weights)
        columns = _columns(X)
        self._exact: Any = slice(None)
        self._levels = {
            j: {level: code for code, level in enumerate(_known_values(columns[j]))}
            for j in self._categorical(X, columns)
        }
        self._exact = [_needs_float64(x) for x in self._encode(columns).T]
        kept = weights > 0
        X, weights = self._encode(columns)[kept], weights[kept]
        self._present, y = np.unique(y[kept], return_inverse=True)
        many = np.zeros(X.shape[1], bool)
        for j in self._levels:
            n_levels = len(np.unique(X[~np.isnan(X[:, j]), j]))
            many[j] = n_levels >= 0.3 * weights.sum() - TOLERANCE
        self._in_mean = ~many | many.all()

        classes = np.eye(len(self._present))[y]
        self._root = _Node(weights @ classes)
        nodes, stack = [], [(self._root, np.arange(len(y)), weights)]
        while stack:
            node, rows, weights = stack.pop()
            nodes.append(node)
            node.errors = node.counts.sum() - node.counts.max()
            split = self._choose(node, X[rows], classes[rows] * weights[:, None])
            if split is None:
                continue
            node.feature, x = split.feature, X[:, split.feature]
            if not np.isnan(split.middle):
                node.threshold = x[x <= split.middle].max()
            branches = node.branches(X, rows)
            missing = np.isnan(branches)
            for branch in np.unique(branches[~missing]):
                own = branches == branch
                share = weights[own].sum() / weights[~missing].sum()
                goes = own | missing
                parts = np.where(own, weights, weights * share)[goes]
                child = _Node(parts @ classes[rows[goes]], share)
                node.children[int(branch)] = child
                stack.append((child, rows[goes], parts))

        for node in reversed(nodes):
            if node.children:
                errors = sum(child.errors for child in node.children.values())
                if errors >= node.errors - 1e-3:
                    node.children = {}
                node.errors = errors
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Estimate each class's probability."""
        X = self._encode(_columns(X))
        proba = np.zeros((len(X), len(self._present)))
        stack = [(self._root, np.arange(len(X)), np.ones(len(X)))]
        while stack:
            node, rows, weights = stack.pop()
            stays = np.ones(len(rows), bool)
            if node.children and len(rows):
                branches = node.branches(X, rows)
                missing = np.isnan(branches)
                for branch, child in node.children.items():
                    goes = missing | (branches == branch)
                    parts = np.where(missing, weights * child.share, weights)
                    stack.append((child, rows[goes], parts[goes]))
                    stays &= ~goes
            laplace = (node.counts + 1) / (node.counts + 1).sum()
            proba[rows[stays]] += weights[stays, None] * laplace
        aligned = np.zeros((len(X), len(self.classes_)))
        aligned[:, self._present] = proba
        return aligned

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row its most probable class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _categorical(self, X: Any, columns: list[NDArray[Any]]) -> list[int]:
        chosen = self.categorical_features
        if isinstance(chosen, str):
            dtypes = list(getattr(X, "dtypes", [None] * len(columns)))
            return [
                j
                for j, column in enumerate(columns)
                if str(dtypes[j]) == "category"
                or (
                    column.dtype.kind in "OU"
                    and any(isinstance(value, str) for value in column)
                )
            ]
        chosen = np.asarray([] if chosen is None else chosen)
        if chosen.dtype.kind in "OU":
            chosen = np.isin(list(X.columns), chosen)
        return (np.flatnonzero(chosen) if chosen.dtype == bool else chosen).tolist()

    def _encode(self, columns: list[NDArray[Any]]) -> Floats:
        X = np.empty((len(columns[0]), len(columns)))
        for j, column in enumerate(columns):
            if j in self._levels:
                levels = self._levels[j]
                X[:, j] = [np.nan if _missing(v) else levels.get(v, -1) for v in column]
            elif column.dtype.kind == "O":
                X[:, j] = [np.nan if _missing(v) else v for v in column]
            else:
                X[:, j] = column
        rounded = X.astype(np.float32).astype(np.float64)
        rounded[:, self._exact] = X[:, self._exact]
        return rounded

    def _choose(self, node: _Node, X: Floats, counts: Floats) -> _Split | None:
        weight = node.counts.sum()
        if node.errors < TOLERANCE or weight < 2 * self.min_samples_leaf - TOLERANCE:
            return None
        splits = []
        for j, x in enumerate(X.T):
            known = ~np.isnan(x)
            find = self._by_level if j in self._levels else self._by_cut
            if not known.any() or not (found := find(x[known], counts[known], weight)):
                continue
            gain, sizes, middle = found
            information = _bits(np.append(sizes, weight - sizes.sum())) / weight
            ratio = gain / information if information > TOLERANCE else 0.0
            splits.append(_Split(j, gain, ratio, middle))
        gains = [split.gain for split in splits if self._in_mean[split.feature]]
        if not gains:
            return None
        least_gain = np.mean(gains) - 1e-3
        splits = [split for split in splits if split.gain >= least_gain]
        best = max(split.ratio for split in splits)
        if best <= TOLERANCE:
            return None
        return next(split for split in splits if split.ratio >= best - TOLERANCE)

    def _by_level(self, x: Floats, counts: Floats, weight: float) -> Any:
        table = np.column_stack([np.bincount(x.astype(int), c) for c in counts.T])
        sizes = table.sum(axis=1)
        if (sizes >= self.min_samples_leaf - TOLERANCE).sum() < 2:
            return None
        return (_bits(table.sum(axis=0)) - _bits(table).sum()) / weight, sizes, np.nan

    def _by_cut(self, x: Floats, counts: Floats, weight: float) -> Any:
        order = np.argsort(x)
        x, left = x[order], counts[order].cumsum(axis=0)
        total, sizes = left[-1], left.sum(axis=1)
        known = total.sum()
        least = max(min(0.1 * known / len(total), 25), self.min_samples_leaf)
        allowed = np.minimum(sizes, known - sizes) >= least - TOLERANCE
        cuts = np.flatnonzero((x[:-1] < x[1:]) & allowed[:-1])
        if not len(cuts):
            return None
        gains = (_bits(total) - _bits(left[cuts]) - _bits(total - left[cuts])) / weight
        first = np.argmax(gains >= gains.max() - TOLERANCE)
        gain, cut = gains[first] - np.log2(len(cuts)) / weight, cuts[first]
        if gain <= TOLERANCE:
            return None
        # Between neighbouring floats, the middle may round up to the higher one.
        middle = min(x[cut : cut + 2].mean(), np.nextafter(x[cut + 1], -np.inf))
        return gain, np.array([sizes[cut], known - sizes[cut]]), middle


def _as_counts(shares: Floats) -> Floats:
    shares = shares / shares.max()
    least = shares[shares > 0].min()
    counts = shares / max(least, 1e-300)
    if least >= 1e-4 and np.allclose(counts, counts.round(), rtol=1e-6, atol=0):
        return counts.round()
    return shares / shares[shares > 0].mean()


def _needs_float64(x: Floats) -> bool:
    x = x[~np.isnan(x)]
    if not len(x) or not np.ptp(x):
        return False
    return bool(abs(x - x.astype(np.float32)).max() > min(0.05, 1e-5 * np.ptp(x)))


def _columns(X: Any) -> list[NDArray[Any]]:
    if hasattr(X, "columns"):
        return [np.asarray(X[name]) for name in X.columns]
    X = X.toarray() if hasattr(X, "toarray") else X
    return list((X if isinstance(X, np.ndarray) else np.array(X, object)).T)


def _missing(value: Any) -> bool:
    na = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is na or value != value


def _known_values(column: NDArray[Any]) -> list[Any]:
    return [value for value in dict.fromkeys(column.tolist()) if not _missing(value)]
