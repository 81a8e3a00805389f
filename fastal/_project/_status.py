"""Where a project stands, as plain values."""

import math
import statistics
from collections import Counter
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from fastal._project._labels import written
from fastal._project._learning import RECALL, build_learner
from fastal._project._state import State
from fastal._text import count, nearest, quoted
from fastal._validation import warn

_MOST_COMPARED = 200


class Status:
    """Fits a model only if there is an audit or a search to report on."""

    def __init__(self, state: State) -> None:
        self._state, self._tally, self._settings = state, state.tally, state.settings
        self._audited = [row for row in state.tally.audit if row in state.tally.labels]
        is_classes = self._settings.task != "regression"
        self._is_search = self._settings.find is not None and is_classes

    def report(self) -> dict[str, Any]:
        """Return the dictionary that docs/team.md describes."""
        state, tally = self._state, self._tally
        counts = {
            "labeled": len(tally.labels),
            "pending": len(tally.pending),
            "skipped": len(tally.skipped),
            "disputed": len(tally.disputed),
        }
        report: dict[str, Any] = {"rows": state.source.n_rows, **counts}
        report["remaining"] = state.source.n_rows - sum(counts.values())
        report["task"] = self._settings.task
        report |= self._summary()
        report["sheets"] = [
            {"file": name, "answered": answered, "rows": rows}
            for name, (answered, rows) in tally.progress.items()
        ]
        disputes = zip(
            state.ids.at(tally.disputed), tally.disputed.values(), strict=True
        )
        report["disputes"] = [
            {"id": own, "votes": sorted(map(written, votes))} for own, votes in disputes
        ]
        report["left_pool"] = [
            {"id": own, "at": votes[0].sheet.place(votes[0].at)}
            for own, votes in tally.left.items()
        ]
        report["audit"] = {"rows": len(tally.audit), "labeled": len(self._audited)}
        report["estimates"] = self._estimates()
        if self._is_search:
            found = report["classes"].get(self._settings.find, 0)
            bound = self._learner.recall_bound() if found else 0.0
            report |= {"find": self._settings.find, "found": found}
            report["recall_bound"] = float(bound)
        report["advice"] = self._advice(report)
        return report

    def plot(self, path: Path) -> None:
        """Draw the learning curve or, in a search, the rows found."""
        if not (self._is_search or self._audited):
            raise ValueError(
                "A learning curve needs a labelled audit. Add one to the next sheet "
                "with --audit 100."
            )
        from matplotlib.figure import Figure

        figure = Figure(figsize=(6, 4), layout="constrained")
        axes = figure.subplots()
        if self._is_search:
            hits = map(self._is_hit, self._tally.labels.values())
            axes.plot([0, *accumulate(map(int, hits))])
            axes.set(xlabel="rows read", ylabel="rows found")
        else:
            self._learner.learning_curve(self._metrics()[0]).plot(axes)
        figure.savefig(path, dpi=120)

    @cached_property
    def _learner(self) -> Any:
        return build_learner(self._state)

    def _is_hit(self, label: Any) -> bool:
        target = self._settings.find
        return target in label if isinstance(label, frozenset) else target == label

    def _summary(self) -> dict[str, Any]:
        labels = list(self._tally.labels.values())
        if self._settings.task == "regression":
            figures: dict[str, Any] = {
                "min": min,
                "median": statistics.median,
                "max": max,
            }
            return {"values": {k: f(labels) for k, f in figures.items() if labels}}
        if self._settings.task == "multilabel":
            labels = [tag for tags in labels for tag in tags]
        counts = Counter(labels)
        classes = {name: counts[name] for name in self._state.classes}
        if self._settings.classes is None and len(classes) <= _MOST_COMPARED:
            _warn_of_slips(classes)
        return {"classes": classes}

    def _metrics(self) -> list[str]:
        if self._settings.task == "regression":
            return ["mae", "rmse"]
        return ["prevalence"] if self._is_search else ["accuracy"]

    def _estimates(self) -> dict[str, Any]:
        has_model = len(self._tally.labels) > len(self._audited)
        if not (self._audited and (has_model or self._is_search)):
            return {}
        estimates = {}
        for metric in self._metrics():
            found = self._learner.estimate(metric)
            figures = {key: getattr(found, key) for key in ("value", "low", "high")}
            estimates[metric] = {
                key: float(value) if math.isfinite(value) else None
                for key, value in figures.items()
            }
        return estimates

    def _advice(self, report: dict[str, Any]) -> str:
        if report.get("recall_bound", 0) >= RECALL:
            return f"The search has found {RECALL:.0%} of its rows, so you can stop."
        if pending := report["pending"]:
            return f"Fill in the label column for {count(pending, 'pending row')}."
        if again := len(self._tally.again):
            return f"Run fastal next to put {count(again, 'disputed row')} to a vote."
        if report["disputed"]:
            return "Answer the disputed rows again, on the latest sheets."
        if not report["remaining"]:
            return (
                "Every row has an answer. Run fastal predict --labels to export them."
            )
        if self._is_search or not report["labeled"]:
            return "Run fastal next for a sheet to label."
        if not report["estimates"]:
            return "Run fastal next with --audit 100, to learn how good the model is."
        return "Run fastal next for a better model, or fastal predict to use this one."


def _warn_of_slips(classes: dict[str, int]) -> None:
    for name, size in classes.items():
        common = [other for other, n in classes.items() if n >= 5 * max(size, 1)]
        if 0 < size <= 2 and (close := nearest(name, common, 0.65)):
            warn(
                f"The class {quoted(name)} has {count(size, 'row')}. Did you mean "
                f"{quoted(close)}? List the classes in project.json to refuse others."
            )
