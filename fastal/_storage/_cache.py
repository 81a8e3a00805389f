"""The user's own folder, for what can be lost without harm."""

import os
import sys
from pathlib import Path


def default_folder() -> Path:
    """Return where vectors, and the addresses of pages, are kept."""
    if named := os.environ.get("FASTAL_CACHE"):
        return Path(named)
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    variable = "LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or usual, "fastal")
