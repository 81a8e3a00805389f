"""Kernel ridge regression: a vote of the labelled rows, with fitted weights."""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.linalg as la
from numpy.typing import NDArray

from fastal._neighbors._similarity import (
    Similarity,
    Singles,
    Votes,
    lower_similarities,
    total_variance,
)
from fastal._parallel import map_threads, spans
from fastal._storage._state import Plain, State, plain_rows
from fastal._validation import Floats

#: With more labels than this, only ``LANDMARKS`` of them vote.
EXACT, LANDMARKS = 3072, 1536

TUNING_ROWS, _STEPS = 400, 8
_TILE, _TILES_A_THREAD = 128, 3
# A reach and ridge that suit the tuning rows best say little about many more rows.
_SEARCHED_ROWS = 1000
# Factors for gamma and the ridge, in opposite pairs. A wider kernel needs less ridge.
_STRIDES = ((0.4, 0.2), (2.5, 5.0)), ((1.0, 0.25), (1.0, 4.0))
_MOST_STRIDES, _WORTH_A_STRIDE, _LEAST_RIDGE = 3, 0.99, 1e-4
# The prior's spread, for the logarithm of the ridge.
_RIDGE_PRIOR = 2.0


class Start(NamedTuple):
    """Where the search for a kernel starts."""

    #: The exponent at the mean squared distance between two rows.
    reach: float
    ridge: float
    #: The prior's spread for the logarithm of each column's weight. With 0, neither
    #: those nor the ridge are learnt.
    freedom: float = 0

    def gamma(self, X: Any) -> float:
        """Return the factor of a squared distance among rows like these."""
        return self.reach / (2 * total_variance(X))


class KernelRidge:
    """Fits every column of the targets at once, and tells each row's held-out value."""

    def __init__(
        self,
        X: Any,
        targets: Floats,
        mass: Floats,
        start: Start,
        rng: np.random.Generator,
        n_threads: int = 1,
        order: NDArray[np.intp] | None = None,
        mean: Floats | None = None,
    ) -> None:
        """The kernel is tuned on the first rows of ``order``, or else on any."""
        self._mean = mass @ targets / mass.sum() if mean is None else mean
        gaps = targets - self._mean
        self._scales: Singles | None = None
        self._gamma, ridge = start.gamma(X), start.ridge
        if start.freedom:
            order = rng.permutation(len(gaps)) if order is None else order
            rows = order[:TUNING_ROWS]
            weights, ridge = _tune(X[rows], gaps[rows], self._gamma, start)
            self._scales = np.sqrt(weights).astype(np.float32)
            if len(gaps) <= _SEARCHED_ROWS:
                some = self.scaled(X[rows]), gaps[rows]
                self._gamma, ridge = _search(*some, self._gamma, ridge)
        #: The noise of a label, which the strategy needs to add more between fits.
        self.ridge = ridge
        X = self.scaled(X)
        is_exact = len(gaps) <= EXACT
        self._centers = X if is_exact else X[rng.permutation(len(gaps))[:LANDMARKS]]
        self._prepared: tuple[Similarity, Votes] | None = None
        #: Each row's value by only the rows before it, where all rows vote.
        self.foreseen: Floats | None = None
        if is_exact:
            self._weights, errors, surprises = _solve(
                lower_similarities(X, self._gamma), gaps, ridge / mass, n_threads
            )
            self.foreseen = targets - surprises
        else:
            similarity = Similarity(self._centers, self._gamma)
            among = similarity(self._centers)
            self._weights, errors = _solve_by_landmarks(
                among, similarity(X), gaps, mass, ridge
            )
        self.held_out: Floats = targets - errors

    def start_from(
        self, centers: Singles, weights: Floats, said: Floats, share: float
    ) -> None:
        """Add a share of the vote of other centers, and fit only what that leaves.

        The second half of the targets must have been that vote, ``said``.
        """

        def less(both: Floats) -> Floats:
            own, theirs = np.split(both, 2, axis=-1)
            return own - share * theirs

        self._centers = np.vstack([self._centers, centers])
        self._weights = np.vstack([less(self._weights), share * weights])
        self._mean, self.held_out = less(self._mean), less(self.held_out) + share * said
        if self.foreseen is not None:
            self.foreseen = less(self.foreseen) + share * said

    def to_state(self) -> Plain:
        return {
            "mean": self._mean,
            "scales": self._scales,
            "gamma": float(self._gamma),
            "centers": plain_rows(self._centers),
            "weights": self._weights.astype(np.float32),
        }

    @classmethod
    def from_state(
        cls, state: State, width: int, n_outputs: int, *, is_sparse: bool
    ) -> Self:
        """Return a model that answers as before, but has no held-out values."""
        self = cls.__new__(cls)
        self._mean = state.array("mean", float, n_outputs)
        self._scales = self._prepared = None
        if state.has("scales") and not is_sparse:
            self._scales = state.array("scales", np.float32, width)
        self._gamma = state.number("gamma")
        self._centers = state.rows("centers", width, is_sparse=is_sparse)
        n_centers = self._centers.shape[0]
        state.require(n_centers, "centers")
        state.require(0 < self._gamma < 1e30, "gamma")
        self._weights = state.array("weights", np.float32, n_centers, n_outputs)
        return self

    def scaled(self, X: Any) -> Any:
        """Return rows with each column weighted by how much it matters."""
        return X if self._scales is None else X * self._scales

    def __call__(self, X: Any) -> Floats:
        if self._prepared is None:
            similarity = Similarity(self._centers, self._gamma)
            weights = np.zeros((len(self._mean), similarity.width), np.float32)
            weights[:, : similarity.size] = self._weights.T
            self._prepared = similarity, Votes(weights)
        similarity, vote = self._prepared
        out = np.empty((X.shape[0], len(self._mean)))
        for span, block in similarity.blocks(self.scaled(X)):
            vote(block, out[span])
        return out + self._mean


def _solve(
    gram: Singles, gaps: Floats, ridge: Any, n_threads: int = 1
) -> tuple[Floats, Floats, Floats]:
    """Return the weights, and each row's error by all others and by those before it."""
    inverse = inverse_factor(gram, ridge, n_threads)
    news = inverse @ gaps.astype(inverse.dtype)
    weights, sureness = inverse.T @ news, np.einsum("ij,ij->j", inverse, inverse)
    return weights, weights / sureness[:, None], news / inverse.diagonal()[:, None]


def _solve_by_landmarks(
    among: Singles, similar: Singles, gaps: Floats, mass: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Nystrom's method: ridge regression on whitened similarities to the landmarks."""
    whiten = inverse_factor(among, 1e-3).astype(np.float32)
    roots = np.sqrt(mass, dtype=np.float32)[:, None]
    similar *= roots
    gaps = gaps * roots
    features = la.blas.strmm(1, whiten, similar.T, lower=1, overwrite_b=1)
    gram = la.blas.ssyrk(1, features, lower=1).astype(np.float64)
    gram[np.diag_indices_from(gram)] += max(ridge, 1e-6 * len(gaps))
    root = la.cholesky(gram, lower=True, check_finite=False).astype(np.float32)
    features = la.blas.strsm(1, root, features, lower=1, overwrite_b=1)
    loadings = features @ gaps.astype(np.float32)
    leverage = np.einsum("ij,ij->j", features, features).clip(max=0.99)
    errors = (gaps - features.T @ loadings) / (1 - leverage[:, None]) / roots
    return whiten.T @ la.solve_triangular(root, loadings, "T", lower=True), errors


def inverse_factor(gram: Singles, ridge: Any, n_threads: int = 1) -> Any:
    """Return the inverse of the lower Cholesky factor of ``gram`` plus the ridge.

    Only the lower triangle is read. The ridge is one number, or one for each row.
    """
    dtype = np.float32 if np.mean(ridge) > 1e-5 * len(gram) else np.float64
    diagonal = np.broadcast_to(ridge, len(gram))
    while (inverse := _invert(gram, 1 + diagonal, dtype, n_threads)) is None:
        # Rounding has made copies look more than alike.
        diagonal = 4 * diagonal + 1e-9
    return inverse


def _invert(gram: Singles, diagonal: Floats, dtype: Any, n_threads: int) -> Any:
    """Work by tiles, since NumPy's products release the GIL and SciPy's LAPACK not.

    The tiles are the same on any number of threads, and so are the bits.
    """
    potrf, trtri = la.get_lapack_funcs(["potrf", "trtri"], dtype=dtype)
    inverse, tiles = np.zeros(gram.shape, dtype), list(spans(len(gram), _TILE))

    def fill_factor(rows: Any, factor: Any, tile: slice) -> None:
        known = inverse[tile, : tile.stop]
        np.matmul(rows[:, : tile.stop], known.T, out=factor[:, tile])

    def fill_inverse(own: slice, factor: Any, tile: slice) -> None:
        product = factor[:, tile.start :] @ inverse[tile.start : own.start, tile]
        np.matmul(-inverse[own, own], product, out=inverse[own, tile])

    for count, own in enumerate(tiles):
        rows, before = gram[own, : own.stop].astype(dtype, copy=False), tiles[:count]
        factor = np.empty((len(rows), own.start), dtype)
        threads = min(n_threads, count // _TILES_A_THREAD)
        map_threads(partial(fill_factor, rows, factor), before[::-1], threads)
        np.fill_diagonal(corner := rows[:, own].copy(), diagonal[own])
        corner, failed = potrf(corner - factor @ factor.T, lower=1)
        if failed:
            return None
        inverse[own, own] = trtri(corner, lower=1, overwrite_c=1)[0]
        map_threads(partial(fill_inverse, own, factor), before, threads)
    return inverse


def _search(
    X: Singles, gaps: Floats, gamma: float, ridge: float
) -> tuple[float, float]:
    """Return the gamma and ridge of least held-out error, by strides from these.

    The likelihood finds which columns matter, but it takes classes for normal noise.
    """

    def error(at: tuple[float, float]) -> float:
        return float(np.square(_solve(Similarity(X, at[0])(X), gaps, at[1])[1]).sum())

    best, least = (gamma, ridge), error((gamma, ridge))
    for strides in _STRIDES:
        for by_gamma, by_ridge in strides:
            start = best
            for _ in range(_MOST_STRIDES):
                tried = best[0] * by_gamma, max(best[1] * by_ridge, _LEAST_RIDGE)
                if not (found := error(tried)) < _WORTH_A_STRIDE * least:
                    break
                best, least = tried, found
            if best != start:
                break
    return best


def _tune(X: Singles, gaps: Floats, gamma: float, start: Start) -> tuple[Floats, float]:
    """Return column weights and a ridge under which the labels are likelier.

    This climbs a Gaussian process's marginal likelihood from equal weights, with a
    normal prior on their logarithms. A step is halved whenever its slope changes sign.
    """
    (n_rows, n_columns), ridge = X.shape, start.ridge
    # The last two entries move all weights together, and the ridge.
    logs, steps = np.zeros(n_columns + 2), np.full(n_columns + 2, 0.7)
    variances = np.append(np.full(n_columns, start.freedom), [1.0, _RIDGE_PRIOR]) ** 2
    before, targets = np.zeros(n_columns + 2), gaps.astype(np.float32)
    rank = max(1, gaps.shape[1] - 1)  # the columns of classes sum to 0
    for _ in range(_STEPS if targets.any() else 0):
        scaled = X * np.exp((logs[:-2] + logs[-2]) / 2).astype(np.float32)
        gram, now = Similarity(scaled, gamma)(scaled), ridge * np.exp(logs[-1])
        root = inverse_factor(gram, now).astype(np.float32, copy=False)
        inverse = root.T @ root
        weights = inverse @ targets
        # Twice the likelihood's slope in each entry of the matrix.
        pull = weights @ (weights.T * (n_rows * rank / np.vdot(weights, targets)))
        pull -= rank * inverse
        for_ridge = now * np.trace(pull) / 2
        pull *= gram
        for_columns = np.einsum("ij,ij->j", pull @ scaled, scaled)
        for_columns = gamma * (for_columns - pull.sum(axis=1) @ np.square(scaled))
        slope = (
            np.append(for_columns, [for_columns.sum(), for_ridge]) * variances - logs
        )
        steps *= np.where(slope * before < 0, 0.5, 1.0)
        logs += np.clip(slope, -steps, steps)
        before = slope
    return np.exp(logs[:-2] + logs[-2]), float(ridge * np.exp(logs[-1]))
