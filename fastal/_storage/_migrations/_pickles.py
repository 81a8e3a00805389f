"""Where the classes that the pickles of earlier releases name are now.

Public classes pickle as ``fastal.Name``, so only a private one needs a line here when
it moves. Nothing is imported until such a pickle is opened.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "fastal._evaluation._savings": {
        "Estimate": "_evaluation._labels_saved:Bracketed",
        "Savings": "_evaluation._labels_saved",
    },
    "fastal._models._tags": {
        "OwnTags": "_models._tag_models:AutoTags",
        **dict.fromkeys(
            ["JointTags", "PaddedTags", "SeparateTags"], "_models._tag_models"
        ),
    },
    "fastal._trees": {},
    "fastal._trees._compile": {"CompiledTrees": "_models._compile"},
    "fastal._trees._encoder": {"Encoder": "_pet._encoder"},
    "fastal._trees._forest": {"Forest": "_forest"},
    "fastal._trees._numeric": {
        "Columns": "_data._numeric",
        "NumericInput": "_data._numeric",
    },
    "fastal._trees._pet": {"PETClassifier": "_pet", "BaggedPETClassifier": "_pet"},
    "fastal._auto": {},
    "fastal._auto._classes": dict.fromkeys(
        ["ClassExperts", "TagExperts"], "_models._auto._classes"
    ),
    "fastal._auto._columns": {"Levels": "_features._columns"},
    "fastal._auto._encoder": {"Encoder": "_features._encoder:RowEncoder"},
    "fastal._auto._model": {"AutoModel": "_models._auto._model"},
    "fastal._auto._numbers": dict.fromkeys(
        ["NumberExperts", "Straightener"], "_models._auto._numbers"
    ),
    "fastal._auto._ridge": {"KernelRidge": "_models._auto._ridge"},
    "fastal._auto._scales": dict.fromkeys(["Scale", "Direction"], "_features._scales"),
    "fastal._auto._text": {"Terms": "_features._text"},
    "fastal._auto._trees": {"RandomTrees": "_models._auto._trees"},
}


def _find(homes: dict[str, str], name: str) -> Any:
    if name not in homes:
        raise AttributeError(name)
    module, _, renamed = homes[name].partition(":")
    return getattr(import_module(f"fastal.{module}"), renamed or name)


for _old, _homes in _MOVED.items():
    sys.modules[_old] = ModuleType(_old)
    vars(sys.modules[_old])["__getattr__"] = partial(_find, _homes)
