"""What every table is given: its sizes, a way to race, and where its results go."""

import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from threadpoolctl import threadpool_limits

from benchmarks import workloads
from benchmarks.harness import Row, markdown, write_table
from fastal._timing import format_ratio, format_seconds, race

Call: TypeAlias = Callable[[], Any]
Size = TypeVar("Size")


class Setting(NamedTuple):
    """The command's arguments. Titles name the full sizes, even in a quick run."""

    data: Path
    quick: bool
    page: Path | None

    def run(self, name: str) -> None:
        """Measure a table and report it."""
        module = importlib.import_module(f"benchmarks.speed.{name}")
        self.report(name, module.measure(self))

    def report(self, name: str, rows: Iterable[Row]) -> None:
        """Print a table, and put it in the page if there is one."""
        rows = list(rows)
        note = " (a quick run on small data, whose figures mean nothing)" * self.quick
        print(f"\n{name}{note}\n\n{markdown(rows)}\n", flush=True)
        if self.page:
            write_table(self.page, name, rows)

    def size(self, full: Size, quick: Size) -> Size:
        """Return one of the two."""
        return quick if self.quick else full

    @property
    def n_labels(self) -> int:
        """The labels that a model is fitted on."""
        return self.size(2000, 200)

    def table(self) -> tuple[Any, Any]:
        """Return workload T."""
        return workloads.table(self.size(1_000_000, 5000))

    def vectors(self) -> tuple[Any, Any]:
        """Return workload V."""
        return workloads.vectors(self.data, self.size(200_000, 3000))

    def race(self, *calls: Call, threads: int = 1) -> list[float]:
        """Return each call's best time, with BLAS and OpenMP at so many threads."""
        with threadpool_limits(threads):
            return race(*calls, seconds=self.size(1, 0), min_turns=self.size(3, 1))

    def compare(
        self, work: str, ours: Call, baselines: dict[str, Call], threads: int = 1
    ) -> list[Row]:
        """Race fastal against each named baseline."""
        own, *times = self.race(ours, *baselines.values(), threads=threads)
        return compared(work, own, dict(zip(baselines, times, strict=True)))


def compared(work: str, own: float, baselines: dict[str, float]) -> list[Row]:
    """Return a row for each baseline's time. Only the first has fastal's."""
    rows = [
        {"work": "", "fastal": "", "baseline": name, "speed-up": format_ratio(t / own)}
        for name, t in baselines.items()
    ] or [{}]
    rows[0] |= {"work": work, "fastal": format_seconds(own)}
    return rows
