"""Selection by the user's own score."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from fastal._data import Pool
from fastal._models import Model
from fastal._selection import Scorer
from fastal._strategies._base import RowwiseStrategy, is_sampled
from fastal._strategies._round import Round
from fastal._validation import Floats, check_number


class ScoreSampling(RowwiseStrategy):
    """Choose rows by your own function of the model's probabilities.

    A ``FrozenEstimator`` is never refitted, so it needs no labels to start from.

    Parameters
    ----------
    score : callable
        From an ``(n, classes)`` array, with columns in the order of ``model.classes_``,
        to n scores; higher is more wanted. It is called on blocks of the pool, so a
        row's score must not depend on the other rows. With tags there is a column for
        each tag, and in regression it gets the n predictions.
    selection : {"top", "sample"}, default="top"
        Take the highest scores, or draw rows in proportion to them. To be sampled,
        they must be finite and not negative.
    upper_bound : float, optional
        A value that no score exceeds. With it, a sampled query scores only the rows
        that could win. A score seen above it is an error.

    Examples
    --------
    >>> import fastal
    >>> likely_positive = fastal.ScoreSampling(lambda p: p[:, 1], "sample", 1.0)
    """

    def __init__(
        self,
        score: Callable[[Floats], ArrayLike],
        selection: str = "top",
        upper_bound: float | None = None,
    ) -> None:
        self.score = score
        self.selection = selection
        self.upper_bound = upper_bound

    def __sklearn_clone__(self) -> Self:
        # The default would deep-copy a callable object, with all that it holds.
        return copy.copy(self)

    def _check(self, pool: Pool, estimator: Any) -> None:
        if not callable(self.score):
            raise TypeError(f"score must be a function, got {self.score!r}.")
        is_sampled(self.selection)
        if self.upper_bound is not None:
            check_number(self.upper_bound, "upper_bound")

    def _scorer(self, state: Round) -> Scorer:
        predictor = state.chooser()
        return Scorer(
            partial(_apply, self.score, predictor),
            is_sampled(self.selection),
            None if self.upper_bound is None else float(self.upper_bound),
            row_bytes=predictor.row_bytes,
        )


def _apply(score: Callable[[Floats], ArrayLike], predictor: Model, X: Any) -> Any:
    return score(predictor.proba(X) if len(predictor.classes) else predictor.predict(X))
