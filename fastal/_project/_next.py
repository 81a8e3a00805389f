"""Choosing the rows of the next sheet, and writing it."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastal._learner import run_state, standing
from fastal._project import _journal as journal
from fastal._project._id_spelling import is_fragile
from fastal._project._matching import SPARE, spare_name
from fastal._project._next_step import all_given
from fastal._project._offers import Offer
from fastal._project._owners import in_file_name
from fastal._project._second_looks import barred, to_recheck
from fastal._project._sheets import LABEL
from fastal._project._state import State
from fastal._storage._atomic import is_held, make_folder, replace_shared
from fastal._tables._cells import as_text, has_bytes
from fastal._tables._files import MAX_SHEET_BYTES
from fastal._tables._write import sheet_csv, sheet_workbook
from fastal._text import folded, quoted


class Request(NamedTuple):
    """What a sheet is to hold, and whose it is."""

    size: int
    n_audit: int = 0
    n_recheck: int = 0
    by: str | None = None


def _choose(state: State, request: Request) -> tuple[list[int], Offer]:
    """Return the rows of the next sheet in the order to show them, and its note."""
    tally, learner, (size, n_audit, n_recheck, by) = state.tally, state.learner, request
    # Audit rows that are on no sheet: it was deleted, or a kill came before it.
    held = _held_by_page(state)
    audit = tally.unknown(x for x in state.run.audit.rows.tolist() if x not in held)
    closed = held if by is None else held | barred(state, by)
    busy = sorted(tally.pending | held)
    ties = [row for row in tally.unasked() if row not in closed][:size]
    recheck = to_recheck(state, n_recheck, by)
    if n_audit > len(audit):
        audit += learner.audit(n_audit - len(audit), exclude=busy).tolist()
    is_long = state.source.n_rows > 10**6 and state.progress
    taken = sorted({*busy, *closed, *tally.disputed, *recheck})
    chosen = learner.query(size - len(ties), exclude=taken, progress=is_long, by=by)
    rows = [*ties, *recheck, *chosen.tolist(), *audit]
    if not rows:
        raise ValueError(_why_none(state, request))
    sampling = run_state(learner).sampling(state.source.n_rows)
    again = [row for row in rows if row in tally.labels or row in tally.ballots]
    ids, n_answers = state.ids, (len(tally.answers(row)) for row in again)
    offer = Offer(
        ids.at(rows),
        ids.at(audit),
        dict(zip(ids.at(again), n_answers, strict=True)),
        state.marks.of(rows),
        sampling,
        by=by,
        recheck=ids.at(recheck),
    )
    offer.blind = state.is_blind
    if audit or recheck or (by and again) or "proof" in (sampling or ()):
        rng = np.random.default_rng([state.settings.seed, *rows[:8]])
        rows = shuffled(rows, audit, rng)
    return rows, offer


def shuffled(rows: list[int], audit: list[int], rng: np.random.Generator) -> list[int]:
    """Return the rows in an order that hides which are a test, or in doubt."""
    rng.shuffle(rows := list(rows))
    # In their drawn order, those above where someone stops are a fair sample.
    drawn, is_audit = iter(audit), set(audit)
    return [next(drawn) if row in is_audit else row for row in rows]


def _held_by_page(state: State) -> set[int]:
    """Return the rows that are out with people on a page which is still running."""
    if not is_held(state.folder / journal.FOLDER):
        return set()
    out = state.offers.page.out
    return set(state.ids.find(own for own in out if out[own]).values())


def _why_none(state: State, request: Request) -> str:
    if request.n_recheck and not request.size:
        return "No label is left to recheck."
    if advice := all_given(state):
        return advice
    if state.settings.max_error is not None:
        if standing(state.learner).is_proved:
            return "The goal is proved, so no row needs a label. Run: " + state.command(
                "export", "-o labels.csv"
            )
        if state.tally.pending or state.tally.skipped:
            return (
                "No row is left to offer until those on the sheets have labels. To see "
                f"which the proof waits for, run: {state.command('status')}"
            )
    if request.by is not None and state.tally.unasked():
        return (
            f"No row is left for {quoted(request.by)}, who has answered the disputed "
            "ones. Name someone else, or leave out --by."
        )
    return "No row is left to offer: each has an answer or is on a sheet."


def write_next(state: State, request: Request, *, xlsx: bool) -> Path:
    """Write the next note and its sheet, and return the sheet's path."""
    if (by := request.by) is not None:
        by = state.files.owners().spelt(by)
    rows, offer = _choose(state, request._replace(by=by))
    contents = _contents(state, rows)
    if xlsx:
        data = sheet_workbook(contents, state.task.menu(state.settings.classes))
    else:
        if any(map(is_fragile, offer.ids)):
            contents[0].append(spare_name(state.settings.key))
            for line in contents[1:]:
                line.append(SPARE + line[0])
        data = sheet_csv(contents)
    if len(data) > MAX_SHEET_BYTES // 2:
        raise ValueError(
            f"A sheet of these {len(rows):,} rows would hold {len(data) / 1e6:,.0f} "
            "MB, too near the limit to be read back. Ask for fewer rows."
        )
    starts = (re.match(r"0[0-9]{3}(?![0-9])", path.name) for path in state.paths)
    number = 1 + max([state.offers.latest, *(int(x[0]) for x in starts if x)])
    make_folder(folder := state.folder / "sheets")
    while any(folder.glob(f"{number:04}[.-]*")):
        number += 1
    owner = "" if by is None else f"-{in_file_name(by)}"
    path = folder / f"{number:04}{owner}.{'xlsx' if xlsx else 'csv'}"
    state.keep_guesses()
    # A note without its sheet offers nothing, so a kill between the two does no harm.
    note = state.offers.add(state.offers.path(number), offer, state.ids)
    try:
        replace_shared(path, data)
    except OSError:
        note.unlink()
        raise
    return path


def _contents(state: State, rows: list[int]) -> list[list[str]]:
    """Return the header and the rows: the id, an empty label, and the cells to read."""
    settings, table = state.settings, state.source.cells(np.array(rows, np.int64))
    names = [x for x in state.shown_columns if not has_bytes(table[x].type)]
    taken = LABEL, folded(settings.key)
    header = [f"{name} (pool)" if folded(name) in taken else name for name in names]
    columns = [as_text(table[name]).to_pylist() for name in names]
    body = zip(state.ids.at(rows), [""] * len(rows), *columns, strict=True)
    return [[settings.key, LABEL, *header], *map(list, body)]
