"""The user's own folder, for what can be lost without harm."""

import os
import sys
from pathlib import Path

#: Whatever makes the folder gives it this mode, since vectors tell much of their rows.
PRIVATE = 0o700


def default_folder() -> Path:
    """Return where vectors, and the addresses of pages, are kept."""
    if named := os.environ.get("FASTAL_CACHE"):
        return Path(os.path.expanduser(named))
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    variable = "LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME"
    return Path(os.path.expanduser(os.environ.get(variable) or usual), "fastal")
