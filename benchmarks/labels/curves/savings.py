"""The tables of the labels that Auto saves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.harness import Row
from benchmarks.labels.curves.figure import SUMMARIES, Figure
from benchmarks.labels.curves.runs import Runs, compared, started
from benchmarks.labels.curves.sets import N_BATCHES
from benchmarks.labels.lab import Lab

_LAST = N_BATCHES - 1


@dataclass(frozen=True)
class Study:
    """Some sets, and what Auto is compared with on them."""

    sets: tuple[str, ...]
    #: The baseline's model, by name.
    model: str
    #: Each column's arm and measure.
    columns: tuple[tuple[str, str], ...]
    #: Further rows, which the mean and the median leave out.
    asides: tuple[str, ...] = ()
    n_seeds: int = 5

    def title(self, arm: str, metric: str = "error") -> str:
        """Name a baseline."""
        title = "same model, random" if arm == "auto-random" else f"{self.model}, {arm}"
        return title if metric == "error" else f"{title}, by {metric}"

    def start(self, lab: Lab) -> Runs:
        """Return the equal batches of every arm."""
        arms = "auto", *(arm for arm, _ in self.columns)
        return started(lab, lab.sets(self.sets + self.asides), arms, self.n_seeds)


_RANDOM = ("random", "error"), ("auto-random", "error")
_ALL = ("margin", "error"), ("margin", "Brier"), *_RANDOM

TABLES = Study(
    (
        "adult",
        "contraceptive",
        "letter-a",
        "optdigits",
        "solar-flare",
        "large-fars",
        "large-skin",
        "telco",
    ),
    "CatBoost",
    (*_ALL, ("auto-random", "AUC")),
)
TEXTS = Study(
    ("20newsgroups", "agnews", "clinc150", "sms-spam"),
    "logistic",
    _ALL,
    asides=("20newsgroups, with names", "20newsgroups, no embedder", "cifar10"),
)
NUMBERS = Study(("bike-hour", "power-plant", "protein"), "CatBoost", _RANDOM, (), 10)
TAGS = Study(("goemotions",), "logistic", _RANDOM)

# Auto's model or its way of choosing rows was tuned on these, and on goemotions.
TUNED_TABLES = replace(
    TABLES,
    sets=(
        "abalone",
        "breast-cancer-w",
        "car",
        "connect-4",
        "german",
        "hypothyroid",
        "kr-vs-kp",
        "letter-vowel",
        "pendigits",
        "sick-euthyroid",
        "yeast",
    ),
)
TUNED_TEXTS = replace(
    TEXTS, sets=("banking77", "sst2", "trec6"), asides=("banking77, no embedder",)
)
TUNED_NUMBERS = replace(
    NUMBERS, sets=("california", "diamonds", "kin8nm", "wine-white")
)


def table(study: Study, lab: Lab) -> Iterator[Row]:
    """Yield a row for each set, the mean and the median, and then the asides."""
    runs, names = study.start(lab), lab.sets(study.sets + study.asides)
    found = compared(lab, runs, [(x, *pair) for x in names for pair in study.columns])
    figures = {question: Figure.of(ratios) for question, ratios in found.items()}

    def row(name: str) -> Row:
        cells = {study.title(*c): str(figures[name, *c]) for c in study.columns}
        return {"set": name} | cells | _ends(study, runs, name)

    main = [name for name in names if name in study.sets]
    yield from map(row, main)
    for label, summary in SUMMARIES.items() if len(main) > 1 else ():
        yield {"set": label} | {
            study.title(*c): str(Figure.over([figures[x, *c] for x in main], summary))
            for c in study.columns
        }
    yield from (row(name) for name in names if name in study.asides)


def _ends(study: Study, runs: Runs, name: str) -> Row:
    """Return what the models had come to when the equal batches ended."""

    def last(arm: str, metric: str) -> str:
        return f"{runs[name, arm].of(metric)[:, _LAST].mean():.1%}"

    if (name, "margin") in runs:
        return {
            "Auto's error": last("auto", "error"),
            f"{study.model}'s error": last("margin", "error"),
        }
    if "inside" in runs[name, "auto"].stages[0][0]["curves"]:
        return {"inside the 90% interval": last("auto", "inside")}
    return {}
