"""Warnings about labels that are valid, but may not be what the user meant."""

import unicodedata
from typing import Any

import narwhals as nw
from numpy.typing import NDArray

from fastal._data import Pool
from fastal._validation import Positions, warn

_NO_LABEL = "where there is no label, use None or NaN, in a list or an array of objects"
_GAPS = {
    -1: 'scikit-learn uses it for "no label"',
    "nan": "NumPy writes NaN so in an array of strings",
    "<NA>": "pandas writes a missing value so when it is turned into a string",
}
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
# Classes are numbered from about 0, and seldom beyond this.
_LAST_CODE = 255


class ClassWatch:
    """Remembers the classes so far, so that each doubt is raised once."""

    def __init__(self, known: NDArray[Any], may_be_amounts: bool) -> None:
        self._spellings = {_spelling(label): label for label in set(known.tolist())}
        self._seen, self._count = set(known.tolist()), len(known)
        self._may_be_amounts = may_be_amounts and not self._are_amounts()

    def see(self, labels: NDArray[Any]) -> None:
        """Warn of what these labels are the first to show."""
        self._count += len(labels)
        doubts = []
        for label in dict.fromkeys(labels.tolist()):
            if label not in self._seen:
                self._seen.add(label)
                doubts += self._doubts(label)
        if self._may_be_amounts and labels.dtype.kind == "i" and self._are_amounts():
            self._may_be_amounts = False
            doubts.append(
                f"{len(self._seen):,} of the {self._count:,} labels differ, and each "
                'is taken as a class. If they are amounts, use task="regression"; if '
                'they are classes, task="classification" silences this.'
            )
        for doubt in doubts:
            warn(doubt)

    def _doubts(self, label: Any) -> list[str]:
        taken = f"The label {label!r} is taken as a class"
        if label in _GAPS:
            return [f"{taken}. {_GAPS[label]}; {_NO_LABEL} or floats."]
        if not (spelling := _spelling(label)) and isinstance(label, str):
            return [f"{taken}, although it is blank; {_NO_LABEL}."]
        other = self._spellings.setdefault(spelling, label)
        if other != label:
            return [f"{taken} apart from {other!r}. If they are one, spell them alike."]
        return []

    def _are_amounts(self) -> bool:
        seen, count = self._seen, self._count
        if len(seen) < max(20, 0.75 * count) or type(next(iter(seen))) is not int:
            return False
        is_clear_of_zero = min(seen) >= 10 and len(seen) == count >= 60
        return min(seen) < -1 or max(seen) > _LAST_CODE or is_clear_of_zero


def _spelling(label: Any) -> Any:
    if not isinstance(label, str):
        return label
    plain = unicodedata.normalize("NFKC", label).translate(_INVISIBLE)
    return " ".join(plain.split()).casefold()


def warn_if_misaligned(pool: Pool, rows: Positions | None, labels: Any) -> None:
    """Warn of pandas labels whose index names these very rows in another order."""
    if not nw.dependencies.is_pandas_series(labels) and not (
        nw.dependencies.is_pandas_dataframe(labels)
    ):
        return
    given, own = labels.index, getattr(getattr(pool, "X", None), "index", None)
    if own is None or callable(own):
        own = nw.dependencies.get_pandas().RangeIndex(pool.n_rows)
    expected = own if rows is None else own[rows]
    if len(given) != len(expected) or given.equals(expected):
        return
    if given.isin(expected).all() and expected.isin(given).all():
        wanted = "X.index" if rows is None else "X.index[rows]"
        warn(
            "Labels are matched with rows by position, but their index names the same "
            f"rows in another order. To align them, pass labels.loc[{wanted}]; if the "
            "order is right, pass labels.to_numpy()."
        )
