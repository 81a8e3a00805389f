"""Where a project stands, as plain values."""

import math
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from fastal._labels import SKIP
from fastal._project._state import RECALL, State
from fastal._project._votes import Answer
from fastal._text import count, quoted


class Status:
    """Fits a model only if there is an audit or a search to report on."""

    def __init__(self, state: State) -> None:
        self._state, self._tally, self._task = state, state.tally, state.task
        self._audit = state.run.audit.rows.tolist()
        self._audited = [row for row in self._audit if row in state.tally.labels]
        self._is_search = state.target is not None and not state.task.is_numeric
        self._metrics = ("prevalence",) if self._is_search else state.task.audit_metrics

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
        report["task"] = self._task.name
        report |= self._task.summary(list(tally.labels.values()), tally.classes)
        report["sheets"] = [
            {"file": name, "answered": answered, "rows": rows}
            for name, (answered, rows) in tally.progress.items()
        ]
        report["missing_notes"] = self._missing_notes()
        report |= self._disagreements()
        report["left_pool"] = [
            {"id": own, "at": answers[0].place} for own, answers in tally.left.items()
        ]
        report["audit"] = {"rows": len(self._audit), "labeled": len(self._audited)}
        report |= self._estimates()
        report["audit_gaps"] = self._unanswered(self._audit_gaps())
        if self._is_search:
            found = report["classes"].get(state.target, 0)
            bound = state.learner.recall_bound() if found else 0.0
            report |= {"find": state.target, "found": found}
            report["recall_bound"] = float(bound)
            report["waiting"] = self._unanswered(state.run.waiting_draws().tolist())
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
            hits = self._task.hits(self._state.run.agreed.labels, self._state.target)
            axes.plot([0, *accumulate(map(int, hits))])
            axes.set(xlabel="rows read", ylabel="rows found")
        else:
            self._state.learner.learning_curve(self._metrics[0]).plot(axes)
        figure.savefig(path, dpi=120)

    def _missing_notes(self) -> list[str]:
        """Return the notes that fastal's own sheets have lost."""
        offers = self._state.offers
        stems = {path.stem for path in self._state.paths}
        numbers = {int(stem) for stem in stems if re.fullmatch("0[0-9]{3}", stem)}
        return [str(offers.path(n)) for n in sorted(numbers - offers.by_number.keys())]

    def _disagreements(self) -> dict[str, Any]:
        tally, written = self._tally, self._task.written
        disputes: list[dict[str, Any]] = []
        disputed, outvoted = [], []
        for row, (votes, standing, clashing) in tally.ballots.items():
            if row in tally.labels:
                kept = SKIP, tally.labels[row]
                lost = [x for x in tally.answers(row) if x.label not in kept]
                outvoted += self._listed(row, lost)
            elif standing:
                disputed += self._listed(row, standing)
                cast = {(x.by, x.turn, x.label) for x in standing}
                labels = [vote[-1] for vote in cast] if clashing else votes.values()
                own = self._state.ids.at([row])[0]
                disputes.append({"id": own, "votes": sorted(map(written, labels))})
                if clashing:
                    disputes[-1]["files"] = [answer.file for answer in clashing]
        return {
            "disputes": disputes,
            "disputed_answers": disputed,
            "outvoted": outvoted,
        }

    def _listed(self, row: int, answers: list[Answer]) -> list[dict[str, Any]]:
        own = self._state.ids.at([row])[0] if answers else None
        return [
            {"id": own, "label": self._task.written(x.label), "by": x.by, "at": x.place}
            for x in answers
        ]

    def _estimates(self) -> dict[str, Any]:
        has_model = len(self._tally.labels) > len(self._audited)
        # Where no row has a tag, there is nothing that a model could be right about.
        has_model &= self._task.is_numeric or bool(self._tally.classes)
        found: dict[str, Any] = {"estimates": {}}
        if not (self._audited and (has_model or self._is_search)):
            return found
        for metric in self._metrics:
            estimate = self._state.learner.estimate(metric)
            figures = {key: getattr(estimate, key) for key in ("value", "low", "high")}
            found["estimates"][metric] = {
                key: float(value) if math.isfinite(value) else None
                for key, value in figures.items()
            }
            if estimate.positive is not None:
                found["positive"] = str(estimate.positive)
        return found

    def _audit_gaps(self) -> list[int]:
        """Return the audit rows for which the intervals must allow any label."""
        if not self._audited:
            return []
        tally, last = self._tally, self._audit.index(self._audited[-1])
        stuck = tally.skipped.union(tally.disputed)
        return [
            row
            for at, row in enumerate(self._audit)
            if row not in tally.labels and (at < last or row in stuck)
        ]

    def _unanswered(self, rows: list[int]) -> list[dict[str, Any]]:
        """Return these rows' ids, why each has no label, and where to give it one."""
        tally, found = self._tally, []
        for row, own in zip(rows, self._state.ids.at(rows), strict=True):
            places = [answer.place for answer in tally.answers(row)]
            why = (
                "skipped" if row in tally.skipped else "disputed" if places else "blank"
            )
            at = tally.blank.get(row, places[-1] if places else None)
            found.append({"id": own, "why": why, "at": at})
        return found

    def _advice(self, report: dict[str, Any]) -> str:
        if report.get("recall_bound", 0) >= RECALL:
            return f"The search has found {RECALL:.0%} of its rows, so you can stop."
        for row in [x for x in report.get("waiting", ()) if x["why"] == "blank"][:1]:
            if row["at"] is not None:
                return (
                    f"Label the row {quoted(row['id'])} in {row['at']}, which holds "
                    "the bound on recall down, and any other pending rows."
                )
        if pending := report["pending"]:
            return f"Fill in the label column for {count(pending, 'pending row')}."
        if again := len(self._tally.unasked()):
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
