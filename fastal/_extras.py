"""The packages that only some features need, and how to get them."""

from importlib.util import find_spec

_PACKAGES = {"PIL": "pillow"}


def require(feature: str, *modules: str) -> None:
    """Raise ImportError with a command that installs those that are missing.

    The command names the packages themselves, since fastal is on no package index.
    """
    if missing := [module for module in modules if find_spec(module) is None]:
        names = [_PACKAGES.get(name, name.replace("_", "-")) for name in missing]
        raise ImportError(
            f"{feature} needs {' and '.join(names)}: pip install {' '.join(names)}",
            name=missing[0],
        )
