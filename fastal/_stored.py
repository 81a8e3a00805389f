"""Where the classes that the pickles of 0.1.0 name are now.

Public classes pickle as ``fastal.Name``, so only a private one needs a line here when
it moves. Nothing is imported until such a pickle is opened.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "fastal._trees": {},
    "fastal._trees._compile": {"CompiledTrees": "_models._compile"},
    "fastal._trees._encoder": {"Encoder": "_pet._encoder"},
    "fastal._trees._forest": {"Forest": "_forest"},
    "fastal._trees._numeric": {
        "Columns": "_data._numeric",
        "NumericInput": "_data._numeric",
    },
    "fastal._trees._pet": {"PETClassifier": "_pet", "BaggedPETClassifier": "_pet"},
}


def _find(homes: dict[str, str], name: str) -> Any:
    if name not in homes:
        raise AttributeError(name)
    return getattr(import_module(f"fastal.{homes[name]}"), name)


for _old, _homes in _MOVED.items():
    sys.modules[_old] = ModuleType(_old)
    vars(sys.modules[_old])["__getattr__"] = partial(_find, _homes)
