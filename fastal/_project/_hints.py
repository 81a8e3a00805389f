"""A project's hints, read anew from the pool against the classes so far."""

from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from fastal._labels import CellReader, Hints, advice, hinted_classes
from fastal._project._hint_cells import Unread, read_amounts, read_names
from fastal._project._tally import Tally
from fastal._tables._source import Source


class PoolHints:
    """No cell is refused: one that is no label counts as none, and is reported."""

    def __init__(
        self,
        source: Source,
        columns: Mapping[str, str | None],
        reader: CellReader,
        tally: Tally,
        *,
        are_listed: bool,
    ) -> None:
        self._columns = columns
        self._unread: dict[str, Unread] = {}
        #: By column, in sorted order.
        self.by_name: dict[str, Hints] = {}
        #: The tally's, with any class or tag that only the hints have so far.
        self.task, self.classes = tally.task, tally.classes
        if not columns:
            return
        reader = deepcopy(reader)  # It remembers every class that it meets.
        for name in sorted(columns):
            self.by_name[name] = self._read(source, name, reader)
        self._labeled = np.fromiter(tally.labels, np.int64)
        if not (self.task.is_numeric or are_listed):
            self.classes = hinted_classes(
                self.task, self.by_name, self.classes, self._labeled
            )
            self.task = type(self.task)(self.classes if len(self.classes) > 1 else None)
        if self.task.has_tags:
            every = [frozenset(self.classes)]
            self.task = self.task.hinted(every, every)

    def report(self) -> list[dict[str, Any]]:
        """Return for each column how many of its cells count, and those that do not."""
        if not self.by_name:
            return []
        found = []
        read = advice(self.task, self.by_name, self.classes, self._labeled)
        for name, confidence in self._columns.items():
            own, unread = read.sources[name], self._unread[name]
            labels = own.hints.labels or ()
            counts = (
                dict(zip(labels, own.hints.counts.tolist(), strict=True))
                if labels
                else {}
            )
            ignored = {self.task.written(x): counts[x] for x in own.ignored[:3]}
            examples = (unread.examples + Counter(ignored)).most_common(3)
            unsure = self._unread[confidence] if confidence else Unread(0, Counter())
            found.append(
                {
                    "name": name,
                    "count": len(own.hints.rows) - own.n_ignored,
                    "ignored": unread.n_rows + own.n_ignored,
                    "ignored_examples": [cell for cell, _ in examples],
                    "confidence": confidence,
                    "confidence_ignored": unsure.n_rows,
                    "confidence_examples": list(unsure.examples),
                }
            )
        return found

    def _read(self, source: Source, name: str, reader: CellReader) -> Hints:
        if self.task.is_numeric:
            values, self._unread[name] = read_amounts(source.column(name))
            hints = Hints(values, None, None)
        else:
            found = read_names(source.column(name), reader, self.task.has_tags)
            hints, self._unread[name] = found
        if (other := self._columns[name]) is None:
            return hints
        shares, self._unread[other] = read_amounts(
            source.column(other), are_shares=True
        )
        return hints.with_confidence(shares)
