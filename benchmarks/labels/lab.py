"""Runs that are spread over the cores, and made only once."""

import json
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

import fastal
from fastal._storage._atomic import replace

#: A function of the lab and of some plain values, which returns JSON values or arrays.
Work = Callable[..., Any]
_ROWS_A_JOB = 250


@dataclass(frozen=True)
class Lab:
    """The command's arguments. ``only`` and ``most_runs`` cut a table short."""

    data: Path
    cache: Path
    n_jobs: int = 1
    only: Sequence[str] = ()
    most_runs: int | None = None
    #: The processor time of each run that was asked for, whenever it was made.
    seconds: dict[Path, float] = field(default_factory=dict)

    def sets(self, names: Iterable[str]) -> list[str]:
        """Return those of a table's sets that were asked for, or else its first."""
        names = list(names)
        return [x for x in names if x in self.only or not self.only] or names[:1]

    def runs(self, count: int) -> int:
        """Return how many of a table's repeats to make."""
        return min(count, self.most_runs or count)

    def map(self, work: Work, keys: Sequence[tuple[Any, ...]]) -> list[Any]:
        """Return ``work(self, *key)`` for each key."""
        paths = {key: self._path(work, key) for key in keys}
        due = [key for key, path in paths.items() if not path.exists()]
        Parallel(self.n_jobs, batch_size=1)(delayed(self._make)(work, k) for k in due)
        return [self.kept(work, *key) for key in keys]

    def seeded(
        self, work: Work, keys: Iterable[tuple[Any, ...]], count: int, first: int = 0
    ) -> list[list[Any]]:
        """Return, for each key, ``work(self, *key, seed)`` for ``count`` seeds."""
        seeds = range(first, first + self.runs(count))
        found = self.map(work, [(*key, seed) for key in keys for seed in seeds])
        return [found[at : at + len(seeds)] for at in range(0, len(found), len(seeds))]

    def kept(self, work: Work, *key: Any) -> Any:
        """Return the result of a run that has been made."""
        stored = json.loads((path := self._path(work, key)).read_text())
        self.seconds[path] = stored["seconds"]
        return stored["result"]

    def embed(self, name: str, rows: Sequence[str]) -> None:
        """Embed texts or images ahead of the runs, so that no two do the same work."""

        def vectors(lab: Lab, name: str, start: int) -> None:
            embedder().transform(rows[start : start + _ROWS_A_JOB])

        self.map(vectors, [(name, at) for at in range(0, len(rows), _ROWS_A_JOB)])

    def _make(self, work: Work, key: tuple[Any, ...]) -> None:
        began = time.process_time()
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            stored = {
                "result": work(self, *key),
                "seconds": time.process_time() - began,
            }
        (path := self._path(work, key)).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(stored, default=lambda value: np.asarray(value).tolist())
        replace(path, text.encode())

    def _path(self, work: Work, key: tuple[Any, ...]) -> Path:
        folder = f"{work.__module__.removeprefix(f'{__package__}.')}.{work.__name__}"
        return self.cache / folder / f"{quote('+'.join(map(str, key)), ' ,+')}.json"


def embedder() -> fastal.Embedder:
    """Return the default models, on one thread. ``$FASTAL_CACHE`` keeps the vectors."""
    return fastal.Embedder(n_jobs=1)
