"""``cached_property``, as Python has it from 3.12 on.

In 3.11 all instances of a class share one lock for each property. Two threads with a
learner each can then wait for one another for ever.
"""

import functools
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property as cached_property  # noqa: TID251
else:

    class cached_property(functools.cached_property):  # noqa: TID251
        """Two threads may both compute the value, and the first one's stands."""

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self.attrname, self.func(instance))
