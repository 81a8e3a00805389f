"""The picture that a command draws with ``--plot``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastal._extras import require


def check_plot(path: Path) -> None:
    """Refuse, before any work, a picture that could not be written."""
    require("--plot", "matplotlib")
    from matplotlib.backend_bases import FigureCanvasBase

    if path.is_dir():
        raise ValueError(f"--plot needs a file, but {path} is a folder.")
    if _format(path) not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"--plot cannot write {path.suffix}. Use .png, .svg or .pdf.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"--plot may not write {path}.")


@contextmanager
def panels(path: Path, count: int) -> Iterator[Any]:
    """Yield a row of axes, and then save them."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(1 + 5 * count, 4), layout="constrained")
    yield figure.subplots(1, count, squeeze=False)[0]
    figure.savefig(path, format=_format(path), dpi=120)


def _format(path: Path) -> str:
    return path.suffix[1:].lower() or "png"
