"""What strategies keep from round to round, for one pool."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar, runtime_checkable

Value = TypeVar("Value")


@runtime_checkable
class Heir(Protocol):
    """A cached value that can start from its like on a shorter pool."""

    def inherit(self, old: Any, n_threads: int) -> None: ...


class PoolCache:
    """Values by their owner, which is the class or function that makes each.

    A value that depends on the labels must follow them: by the next round they may have
    grown, shrunk or been corrected.
    """

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._outgrown: dict[Hashable, Any] = {}

    def get(
        self,
        owner: Hashable,
        make: Callable[[], Value],
        threads: Callable[[], int] = int,
    ) -> Value:
        """Return ``make()``, computed once.

        It starts from its outgrown like, if ``threads`` gives any for that work.
        """
        if owner not in self._values:
            made, old = make(), self._outgrown.pop(owner, None)
            if old is not None and isinstance(made, Heir) and (count := threads()):
                made.inherit(old, count)
            self._values[owner] = made
        value: Value = self._values[owner]
        return value

    def grown(self) -> "PoolCache":
        """Return the cache for this pool with more rows after it."""
        cache = PoolCache()
        cache._outgrown = self._outgrown | self._values
        return cache
