"""What a review's project keeps and says: its papers' ids, and its two decisions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fastal._storage._atomic import make_folder, replace_shared
from fastal._text import folded

#: Screeners' usual words for a paper that is in, each with that for one that is out.
OPPOSITES = {
    **{"relevant": "irrelevant", "include": "exclude", "included": "excluded"},
    **{"yes": "no", "y": "n", "1": "0", "true": "false", "in": "out"},
}


def decision_words(find: str | None, classes: Sequence[str] | None) -> tuple[str, str]:
    """Return a project's classes for ASReview's "relevant" and "irrelevant"."""
    names = {folded(name): name for name in classes or ()}
    usual = next((word for word in OPPOSITES if word in names), "relevant")
    # A search may be for the papers to leave out.
    is_for_hits = find is not None and folded(find) not in OPPOSITES.values()
    hit = folded(str(find)) if is_for_hits else usual
    others = [key for key in names if key != hit]
    if hit in names and len(others) == 1:
        miss = others[0]
    else:
        listed = (word for word in OPPOSITES.values() if word in names)
        miss = next(listed, OPPOSITES.get(hit, "irrelevant"))
    return names.get(hit, str(find) if is_for_hits else hit), names.get(miss, miss)


def known_ids(folder: Path) -> list[str]:
    """Return the ids that papers have gone by, the oldest first."""
    with suppress(OSError):  # Without them, a paper still answers to each of its ids.
        return _path(folder).read_text("ascii", "replace").split()
    return []


def keep_ids(folder: Path, ids: list[str]) -> None:
    """Add these to them, so that no record that joins a paper renames it."""
    known = known_ids(folder)
    if len(every := list(dict.fromkeys(known + ids))) > len(known):
        make_folder((path := _path(folder)).parent)
        replace_shared(path, "".join(f"{own}\n" for own in every).encode())


def _path(folder: Path) -> Path:
    return folder / "offers" / "papers.txt"
