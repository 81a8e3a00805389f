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
    "fastal._trees._encoder": {"Encoder": "_pet._columns:TreeEncoder"},
    "fastal._pet._encoder": {"Encoder": "_pet._columns:TreeEncoder"},
    "fastal._trees._forest": {"Forest": "_forest"},
    "fastal._trees._numeric": {
        "Columns": "_data._numeric",
        "NumericInput": "_data._numeric",
    },
    "fastal._trees._pet": {"PETClassifier": "_pet", "BaggedPETClassifier": "_pet"},
    "fastal._auto": {},
    "fastal._auto._model": {"AutoModel": "_models._auto._model"},
}
# These are gone. Their attributes are kept until `_auto` has converted them.
_GONE = {
    "fastal._auto._classes": ["ClassExperts", "TagExperts"],
    "fastal._auto._columns": ["Levels"],
    "fastal._auto._encoder": ["Encoder"],
    "fastal._auto._numbers": ["NumberExperts", "Straightener"],
    "fastal._auto._ridge": ["KernelRidge"],
    "fastal._auto._scales": ["Scale", "Direction"],
    "fastal._auto._text": ["Terms"],
    "fastal._auto._trees": ["RandomTrees"],
}


class _Attributes:
    """What is left of an object whose class is gone."""


def _find(homes: dict[str, str], name: str) -> Any:
    if name not in homes:
        raise AttributeError(name)
    module, _, renamed = homes[name].partition(":")
    return getattr(import_module(f"fastal.{module}"), renamed or name)


for _old, _homes in _MOVED.items():
    sys.modules[_old] = ModuleType(_old)
    vars(sys.modules[_old])["__getattr__"] = partial(_find, _homes)
for _old, _names in _GONE.items():
    sys.modules[_old] = ModuleType(_old)
    vars(sys.modules[_old]).update(dict.fromkeys(_names, _Attributes))
