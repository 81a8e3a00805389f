"""A folder of images, which is read as the list of their paths."""

import os
from pathlib import Path
from typing import Any

from fastal._data import _arrays
from fastal._data._pool import LocalPool

SUFFIXES = ".jpg .jpeg .jpe .jfif .png .gif .bmp .tif .tiff .webp .heic .heif .avif"


class FolderImage(str):
    """An image's full path. Its row is known by ``within``, so its folder may move."""

    within: str


def images_in(folder: str | os.PathLike[str]) -> list[FolderImage]:
    """Return the images at any depth, sorted by their paths. Hidden ones are passed."""
    root, suffixes, found = os.path.abspath(folder), SUFFIXES.split(), []
    seen = {top := Path(root).resolve()}

    def is_new(path: Path) -> bool:
        real = path.resolve()
        # What lies within the folder goes by its own name, and not by a link's.
        is_back = real.is_relative_to(top) or top.is_relative_to(real)
        if real in seen or (is_back and path.is_symlink()):
            return False
        seen.add(real)
        return True

    for parent, inner, names in os.walk(root, onerror=_refuse, followlinks=True):
        inner[:] = [x for x in sorted(inner) if x[0] != "." and is_new(Path(parent, x))]
        start = Path(parent).relative_to(root).parts
        for name in names:
            if os.path.splitext(name)[1].lower() in suffixes and name[0] != ".":
                found.append(image := FolderImage(os.path.join(parent, name)))
                image.within = "/".join((*start, name))
    if not found:
        raise ValueError(f"The folder {root} holds no images ({SUFFIXES}).")
    return sorted(found, key=lambda image: image.within)


def _refuse(error: OSError) -> None:
    raise error


def listed(X: Any) -> Any:
    """Return a folder as its images, and anything else as it is."""
    is_folder = isinstance(X, str | os.PathLike) and os.path.isdir(X)
    return images_in(X) if is_folder else X


def adopt(X: Any) -> LocalPool | None:
    """Wrap a folder."""
    return None if (images := listed(X)) is X else _arrays.adopt(images)
