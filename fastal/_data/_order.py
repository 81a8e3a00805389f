"""Noticing that the user has sorted or shuffled the pool in place."""

from contextlib import suppress
from itertools import islice
from typing import Any

import narwhals as nw
import numpy as np

from fastal._data._checksum import row_checksums
from fastal._data._fingerprint import is_cut_short
from fastal._data._pool import Pool, spread
from fastal._data._tensors import is_tensor

_PROBES = 32
# Mending a cell or two is no change of order.
_MENDED_ROWS = 2
_WITNESSES, _CANDIDATES = 2, 64


class OrderWatch:
    """Compares a few rows of the user's own container with what they were.

    A learner's copy of a frame or a list does not follow the original. But people are
    shown the original, so their labels would be for other rows than the learner's.
    """

    def __init__(self, X: Any, pool: Pool) -> None:
        self._X, self._pool = X, pool
        self._probes = spread(pool.n_rows, _PROBES)
        self._is_frame = pool.is_local and (
            hasattr(X, "iloc") or nw.dependencies.is_polars_dataframe(X)
        )
        is_mutable = isinstance(X, np.ndarray | list) or is_tensor(X) or self._is_frame
        self._before: Any = None
        if is_mutable and pool.n_rows and not is_cut_short(X):
            with suppress(Exception):
                self._before = (
                    pool.take(self._probes) if self._is_frame else self._words()
                )
                self._witnesses = _most_varied(self._before) if self._is_frame else {}

    def check(self) -> None:
        """Refuse to go on if the rows are not where they were."""
        if self._before is not None and self._has_changed():
            raise ValueError(
                "X has been sorted, shuffled or changed in place since the learner was "
                "made, so its positions no longer name the same rows. The labels are "
                "kept, and save still works. Put X back as it was, and forget any rows "
                "that were labelled from the changed X."
            )

    def _has_changed(self) -> bool:
        if len(self._X) < self._pool.n_rows or is_cut_short(self._X):
            return True
        if self._is_frame:
            if self._witnesses_agree():
                return False
            if self._moved(now := self._rows(self._X)):
                return True
            self._before, self._witnesses = now, _most_varied(now)
            return False
        n_changed = np.count_nonzero(self._words() != self._before)
        return bool(n_changed > min(_MENDED_ROWS, len(self._probes) // 4))

    def _witnesses_agree(self) -> bool:
        """Look at a few columns, since taking rows of all may cost as much as a fit."""
        X = self._X
        return all(
            (name is None or name in X.columns)
            and self._rows(X if name is None else X[name]).equals(cells)
            for name, cells in self._witnesses.items()
        )

    def _rows(self, X: Any) -> Any:
        if isinstance(X, list):
            return [X[row] for row in self._probes.tolist()]
        if is_tensor(X):
            return self._pool.take(self._probes)
        return (X.iloc if hasattr(X, "iloc") else X)[self._probes]

    def _words(self) -> Any:
        return row_checksums(self._rows(self._X), len(self._probes))

    def _moved(self, now: Any) -> bool:
        """Tell moved rows from columns that were added, dropped or worked on."""
        before, after, whole = map(_columns, (self._before, now, self._X))
        if len(before) == len(after) and not before.keys() & after.keys():  # renamed
            before = dict(zip(after, before.values(), strict=True))
        if hasattr(now, "iloc"):
            index = self._before.index
            if not now.index.equals(index) and index.isin(self._X.index).all():
                return True
        changed, n_varied = [], 0
        for name in before.keys() & after.keys():
            old, new = (row_checksums(c[name], len(now)) for c in (before, after))
            n_varied += len(set(old.tolist())) > 1
            if (old != new).any():
                changed.append((len(set(old.tolist())), name, old))
        if 2 * len(changed) <= n_varied:
            return False
        # Cleaning or scaling replaces the old values, and moving rows keeps them.
        _, name, old = max(changed, key=lambda found: found[0])
        return bool(np.isin(old, row_checksums(whole[name], len(self._X))).all())


def _most_varied(frame: Any) -> dict[Any, Any]:
    """Return the columns of some rows that would best show a change of order."""
    columns = _columns(frame, _CANDIDATES)
    variety = {name: len(set(map(repr, c.to_list()))) for name, c in columns.items()}
    names = sorted(columns, key=lambda name: -variety[name])[:_WITNESSES]
    return {name: columns[name] for name in names}


def _columns(frame: Any, most: int | None = None) -> dict[Any, Any]:
    if len(getattr(frame, "shape", ())) < 2:
        return {None: frame}
    if hasattr(frame, "iloc"):
        return dict(islice(frame.items(), most))
    return {column.name: column for column in islice(frame.iter_columns(), most)}
