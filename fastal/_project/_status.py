"""Where a project stands, as plain values."""

import re
from dataclasses import asdict
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from fastal._labels import SKIP
from fastal._learner import estimated_recall, reading_ahead, standing
from fastal._project._next_step import advise
from fastal._project._quality import quality
from fastal._project._reliability import reliability
from fastal._project._sheets import MAX_ROWS
from fastal._project._state import State
from fastal._project._votes import Answer


class Status:
    """Fits a model only for an audit, a goal, several people or hints."""

    def __init__(self, state: State) -> None:
        self._state, self._tally, self._task = state, state.tally, state.task
        self._audit = state.run.audit.rows.tolist()
        self._audited = [row for row in self._audit if row in state.tally.labels]
        self._is_search = state.target is not None and not state.task.is_numeric
        self._metrics = ("prevalence",) if self._is_search else state.task.audit_metrics

    def report(self) -> dict[str, Any]:
        """Return the dictionary that docs/reference/command.md describes."""
        state, tally = self._state, self._tally
        counts = {
            "labeled": len(tally.labels),
            "pending": len(tally.pending),
            "skipped": len(tally.skipped),
            "disputed": len(tally.disputed),
        }
        report: dict[str, Any] = {"rows": state.source.n_rows, **counts}
        report["remaining"] = state.source.n_rows - sum(counts.values())
        report["records"] = state.source.n_records
        report["asked_again"] = len(tally.asked_again)
        report["task"] = self._task.name
        report |= self._task.summary(list(tally.labels.values()), state.classes)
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
        report |= quality(state, self._metrics, is_search=self._is_search)
        report["audit_gaps"] = self._unanswered(self._audit_gaps())
        classes = report.get("classes", {})
        report["unlabeled_classes"] = [name for name in classes if not classes[name]]
        find = {} if state.target is None else {"find": state.target}
        report = self.goal() | find | report
        is_fitted = bool(report["estimates"]) and not self._is_search
        report |= reliability(state, is_fitted=is_fitted)
        size = min(len(report["suspects"] or ()), MAX_ROWS)
        recheck = state.command("next", f"-n 0 --recheck {size}")
        report["recheck_command"] = recheck if size else None
        report["advice"], report["next_command"] = advise(report, state)
        return report

    def goal(self) -> dict[str, Any]:
        """Return the keys that say what is to be proved, and how far that has got."""
        return self._search() if self._is_search else self._proof()

    def _proof(self) -> dict[str, Any]:
        """Return the goal for the whole pool, if any, and how far its proof has got."""
        state, settings = self._state, self._state.settings
        goal: dict[str, Any] = {
            "proved": False,
            "error_bound": None,
            "labels_needed": None,
            "max_error": settings.max_error,
            "tolerance": settings.tolerance,
            "confidence": settings.confidence,
            "waiting": [],
        }
        if settings.max_error is None:
            return goal
        now = standing(state.learner)
        return goal | {
            "proved": bool(now.is_proved),
            "error_bound": now.error_bound,
            "labels_needed": asdict(state.learner.labels_needed()),
            "waiting": self._unanswered(now.waiting.tolist()),
        }

    def _search(self) -> dict[str, Any]:
        state, settings = self._state, self._state.settings
        found = int(self._task.hits(state.run.agreed.labels, state.target).sum())
        recall = settings.wanted_recall
        bound = float(state.learner.recall_bound(settings.confidence)) if found else 0.0
        goal = self._proof() | {
            "proved": bound >= recall,
            "found": found,
            "recall": recall,
            "recall_bound": bound,
            "recall_estimate": None,
            "waiting": self._unanswered(state.run.waiting_draws().tolist()),
        }
        on_page = state.ids.find(state.offers.page.blind).values()
        blind = np.append(state.tally.blind(), np.fromiter(on_page, np.int64))
        if estimate := estimated_recall(state.learner, settings.confidence, blind):
            goal["recall_estimate"] = dict(
                zip(("value", "low", "high"), map(float, estimate), strict=True)
            )
        needed = reading_ahead(state.learner, settings.confidence, blind)
        goal["labels_needed"] = asdict(needed)
        return goal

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
        numbers = {int(x[:4]) for x in stems if re.fullmatch("0[0-9]{3}(-.+)?", x)}
        return [str(offers.path(n)) for n in sorted(numbers - offers.by_number.keys())]

    def _disagreements(self) -> dict[str, Any]:
        tally, written = self._tally, self._task.written
        disputes: list[dict[str, Any]] = []
        disputed, outvoted = [], []
        for row, (votes, counted, clashing, _) in tally.ballots.items():
            if row in tally.labels:
                kept = SKIP, tally.labels[row]
                lost = [x for x in tally.answers(row) if x.label not in kept]
                outvoted += self._listed(row, lost)
            elif counted:
                disputed += self._listed(row, counted)
                cast = {(x.by, x.turn, x.label) for x in counted}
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
