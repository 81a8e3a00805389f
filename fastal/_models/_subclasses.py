"""Telling whether an estimator still predicts as the class that it derives from."""

import re
from functools import cache
from typing import Any

# Methods that only make, fit or describe a model. Any other may be on a row's way.
_HARMLESS = re.compile(r"^__|fit|score|params|tags|request|importances|_estimator$")


def predicts_as(estimator: Any, base: type) -> bool:
    """Say whether it is a ``base`` that replaces no method which prediction may use."""
    if not isinstance(estimator, base):
        return False
    added = [kind for kind in type(estimator).__mro__ if kind not in base.__mro__]
    methods = _methods(base)
    return all(methods.isdisjoint(vars(owner)) for owner in [estimator, *added])


@cache
def _methods(base: type) -> frozenset[str]:
    return frozenset(
        name
        for kind in base.__mro__
        for name, value in vars(kind).items()
        if hasattr(value, "__get__") and not _HARMLESS.search(name)
    )
