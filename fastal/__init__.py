"""Fast, exact pool-based active learning."""

import importlib as _importlib
import typing as _typing

from fastal._storage._migrations import _pickles  # noqa: F401

__version__ = "0.3.0"

# Importing scikit-learn takes a second, which `fastal --help` must not wait for. So the
# public names live in `_api`, and are fetched when the first of them is used.
if _typing.TYPE_CHECKING:
    from fastal._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name == "__all__" or not name.startswith("_"):
            api = _importlib.import_module("fastal._api")
            for key in "__all__", *api.__all__:
                globals().setdefault(key, getattr(api, key))
        if name not in globals():
            raise AttributeError(f"module 'fastal' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
