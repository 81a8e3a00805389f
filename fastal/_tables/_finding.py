"""The files that a name, a pattern or a folder stands for."""

import errno
import glob
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastal._tables._files import (
    DELIMITED,
    JSON,
    TAGGED,
    WORKBOOKS,
    format_of,
    is_image,
    is_parquet,
    is_tagged,
)
from fastal._validation import OnFault, refuse

#: A project's settings, and the folders of its record.
SETTINGS, RECORD = "project.json", ("sheets", "offers", "page")
# To pass over these in a review's folder would lose papers, so they are refused.
_OTHER_EXPORTS = ".bib", ".bibtex", ".ciw", ".enw", ".ods", ".xls", ".xml"
_LITTER = re.compile(
    r"[.~].*|.*~|#.*#|.*\.(tmp|bak|swp|part|crdownload)"
    r"|(eh)?thumbs\.db|desktop\.ini|__macosx|icon[\r\uf00d_]?"
    r"|@eadir|\$recycle\.bin|lost\+found"
    # A Windows file's side stream, once it has been copied to another system.
    r"|.*[:\uf03a_.](zone\.identifier|com\.dropbox\.\w+|encryptable)(:\$data)?",
    re.IGNORECASE | re.DOTALL,
)


def is_litter(name: str) -> bool:
    """Say whether an editor or a file manager left this file, and not a person."""
    return bool(_LITTER.fullmatch(name))


def files_under(
    folder: Path, hidden: tuple[str, ...] = (), on_fault: OnFault = refuse
) -> list[Path]:
    """Return each file below a folder once, following links, in a fixed order.

    Names that start with any of ``hidden`` are left out, as litter is.
    """
    found: list[Path] = []
    seen: set[object] = set()
    # Links wait until last, so a file goes by its own name if it has one here.
    direct, links = deque([folder] * folder.is_dir()), deque[Path]()
    while direct or links:
        path = (direct or links).popleft()
        try:
            if path != folder and path.is_symlink() and _is_loop(path, folder):
                continue
            about = path.stat()
            entries = sorted(path.iterdir()) if path.is_dir() else []
        except OSError as error:
            on_fault(error)
            continue
        identity = (about.st_dev, about.st_ino) if about.st_ino else path.resolve()
        if identity in seen:
            continue
        seen.add(identity)
        if path.is_file():
            found.append(path)
        for inner in entries:
            if not (is_litter(inner.name) or inner.name.startswith(hidden)):
                (links if inner.is_symlink() else direct).append(inner)
    return sorted(found)


def _is_loop(link: Path, folder: Path) -> bool:
    """Say whether a link leads to itself or back up. Refuse one that leads nowhere."""
    try:
        link.stat()
    except FileNotFoundError:
        if is_image(link):  # It is named with the other unreadable images.
            return True
        raise FileNotFoundError(
            f"{link} is a link to {link.readlink()}, which is not there. Connect that "
            "folder again, or delete the link."
        ) from None
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        return True
    target = link.resolve()
    return any(at.resolve().is_relative_to(target) for at in (link.parent, folder))


def find_files(pattern: str, base: Path) -> list[Path]:
    """Return the files that a name, a pattern or a folder stands for, in order.

    A folder of images stands for itself.
    """
    if (path := base / pattern).is_file():
        return [path]
    spelt = Path(pattern).parts
    # Spark and its like keep unfinished parts under names such as _temporary.
    if path.is_dir():
        inside = files_under(path, hidden=("_",))
        paths = [x for x in inside if is_parquet(x) and not _is_own(x, spelt)]
        if not paths:
            if any(map(is_tagged, inside)) or not any(map(is_image, inside)):
                inside = files_under(path)  # Cameras and people use such names too.
            if any(map(is_tagged, inside)):
                kinds = *TAGGED, *DELIMITED, *JSON, *WORKBOOKS, *_OTHER_EXPORTS
                paths = [file for file in inside if format_of(file) in kinds]
            elif any(map(is_image, inside)):
                return [path]
    else:
        allows_hidden = any(part[0] == "_" and glob.has_magic(part) for part in spelt)

        def counts(name: Path) -> bool:
            matched = [part for part in name.parts if part not in spelt]
            folders = [part for part in matched if part != name.name or not name.suffix]
            is_hidden = not allows_hidden and any(part[0] == "_" for part in folders)
            return not (is_hidden or any(map(is_litter, matched)))

        names = map(Path, glob.glob(pattern, root_dir=base, recursive=True))
        paths = [base / name for name in filter(counts, names)]

    def natural(path: Path) -> list[str]:
        return [part.zfill(20) for part in re.split("([0-9]+)", path.as_posix())]

    files = (x for x in paths if x.is_file() and not _is_own(x, spelt))
    return sorted(files, key=natural)


def project_parts(path: Path) -> Iterator[Path]:
    """Yield each project's settings file or record folder that is or holds a path."""
    for part in path, *path.parents:
        if part.name in (SETTINGS, *RECORD) and os.path.isfile(
            part.with_name(SETTINGS)
        ):
            yield part


def _is_own(path: Path, spelt: tuple[str, ...]) -> bool:
    """Say whether a file is a project's, as when one is in its pool's folder."""
    # Other programs write a project.json too, and no row may be lost for that.
    parts = (part for part in project_parts(path) if part.name not in spelt)
    return any(part.with_name("sheets").exists() for part in parts)


def nothing_at(place: str) -> FileNotFoundError:
    """Return the error for a name, a pattern or a folder that stands for no file."""
    if os.path.isdir(place):
        return FileNotFoundError(
            f"The folder {place} has no Parquet, RIS or image files. For others, give "
            f"a pattern in quotes, such as '{os.path.join(place, '*.csv')}'."
        )
    return FileNotFoundError(f"There is no file at {place}.")


def files_named(patterns: Iterable[str]) -> list[Path]:
    """Return the files of a command line, each once. Every pattern must have one."""
    paths = []
    for pattern in patterns:
        if not (found := find_files(os.path.expanduser(pattern), Path())):
            raise nothing_at(pattern)
        paths += found
    return list(dict.fromkeys(paths))
