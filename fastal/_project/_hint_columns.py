"""Which of a pool's columns hold hints, and which their confidence."""

from collections.abc import Mapping
from contextlib import suppress

from fastal._project._settings import NAME, Settings
from fastal._tables._source import Source
from fastal._text import quoted


def named_hints(
    source: Source, given: Mapping[str, str | None] | list[str]
) -> dict[str, str | None]:
    """Return each column of hints with that of its confidence, as the pool has them."""
    pairs = (
        given.items()
        if isinstance(given, Mapping)
        else [_split(source, text) for text in given]
    )
    found: dict[str, str | None] = {}
    for name, confidence in pairs:
        other = None if confidence is None else source.name_of(str(confidence))
        if found.setdefault(own := source.name_of(str(name)), other) != other:
            raise ValueError(f"The hints in {quoted(own)} are given twice.")
    return found


def hint_columns(source: Source, settings: Settings) -> dict[str, str | None]:
    """Return those of the settings, if the pool has them and they have no other use."""
    try:
        found = named_hints(source, settings.hints)
    except ValueError as error:
        raise ValueError(f'{error} Correct "hints" in {NAME}.') from None
    roles = {"the ids": settings.id, "people's labels": settings.label}
    taken = {source.name_of(name): role for role, name in roles.items() if name}
    for name, confidence in found.items():
        for column in name, confidence:
            if column in taken:
                raise ValueError(
                    f"The column {quoted(column)} holds {taken[column]}, so it cannot "
                    "hold hints or their confidence too."
                )
        if confidence in found:
            raise ValueError(
                f"The column {quoted(confidence)} cannot hold both hints and a "
                "confidence."
            )
    return found


def all_of(hints: Mapping[str, str | None]) -> set[str]:
    """Return the columns that neither the model nor people are to read."""
    return {*hints, *filter(None, hints.values())}


def _split(source: Source, text: str) -> tuple[str, str | None]:
    """Read COLUMN[:CONFIDENCE], where either name may hold colons of its own."""
    if _has(source, text):
        return text, None
    cuts = [(text[:at], text[at + 1 :]) for at, c in enumerate(text) if c == ":"]
    cuts = [cut for cut in cuts if _has(source, cut[0])]
    if len(whole := [cut for cut in cuts if _has(source, cut[1])]) > 1:
        raise ValueError(
            f"{quoted(text)} can be cut into two columns in several ways. Rename one "
            f'of them, or name them as "hints" in {NAME}.'
        )
    # If a part is no column, the caller's message is about that part.
    return (whole or cuts)[-1] if cuts else (text, None)


def _has(source: Source, name: str) -> bool:
    with suppress(ValueError):
        source.name_of(name)
        return True
    return False
