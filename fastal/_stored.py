"""Where the classes that older pickles name are now."""

import sys
from importlib import import_module
from types import ModuleType

_MOVED = {
    "fastal._trees": {},
    "fastal._trees._compile": {"CompiledTrees": "_models._compile"},
    "fastal._trees._encoder": {"Encoder": "_pet._encoder"},
    "fastal._trees._forest": {"Forest": "_forest"},
    "fastal._trees._numeric": dict.fromkeys(
        ["Columns", "NumericInput"], "_data._numeric"
    ),
    "fastal._trees._pet": dict.fromkeys(
        ["PETClassifier", "BaggedPETClassifier"], "_pet"
    ),
}

for _old, _names in _MOVED.items():
    sys.modules[_old] = _module = ModuleType(_old)
    for _name, _home in _names.items():
        setattr(_module, _name, getattr(import_module(f"fastal.{_home}"), _name))
