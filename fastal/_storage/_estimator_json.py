"""Strategies and estimators as JSON, rebuilt without running any stored code."""

import os
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


class NotRebuildableError(ValueError):
    """The recipe holds only the name of this object."""


def describe(value: Any) -> Any:
    """Return a recipe: JSON values, or just a name for what is not fastal's own."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bool | int | float | str | None):
        return value
    if isinstance(value, list):
        return [describe(item) for item in value]
    if isinstance(value, tuple):
        return {"tuple": describe(list(value))}
    if _public_class(type(value).__name__) is type(value):
        params = BaseEstimator.get_params(value, deep=False)
        described = {name: describe(param) for name, param in params.items()}
        return {"class": type(value).__name__, "params": described}
    return {"external": getattr(value, "__qualname__", None) or repr(value)}


def rebuild(recipe: Any) -> Any:
    """Return the object that ``describe`` was given."""
    if isinstance(recipe, list):
        return [rebuild(item) for item in recipe]
    if not isinstance(recipe, dict):
        return recipe
    if "tuple" in recipe:
        return tuple(rebuild(recipe["tuple"]))
    if "external" in recipe or not (cls := _public_class(recipe["class"])):
        raise NotRebuildableError(recipe.get("external") or recipe["class"])
    return cls(**{name: rebuild(param) for name, param in recipe["params"].items()})


def _public_class(name: str) -> Any:
    """Return fastal's strategy or estimator of this name, if there is one."""
    fastal = import_module("fastal")
    cls = getattr(fastal, name) if name in fastal.__all__ else None
    return cls if isinstance(cls, type) and issubclass(cls, BaseEstimator) else None
