"""How a learner tells its own copy of an estimator about the whole pool."""

from typing import Any, Generic, Self, TypeVar

from sklearn.base import BaseEstimator

from fastal._data._schema import Schema

Knowledge = TypeVar("Knowledge")


class PoolReader(BaseEstimator, Generic[Knowledge]):
    """An estimator that reads a few labelled rows better for having seen their pool.

    What it knows of the pool is no parameter. A clone keeps it, for a committee's
    members. Fitting uses it up, so that the fitted model can be refitted on other data,
    and a pickle leaves it out.
    """

    _pool_reading: Knowledge | None = None

    def _with_pool_reading(self, reading: Knowledge | None) -> Self:
        if reading is not None:
            self._pool_reading = reading
        elif self._pool_reading is not None:
            del self._pool_reading
        return self

    def _check_readable(self, schema: Schema) -> None:
        """Refuse a pool in which this estimator can read no column."""
        schema.check_some_are_used()

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        return twin._with_pool_reading(self._pool_reading)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        state.pop("_pool_reading", None)
        return state
