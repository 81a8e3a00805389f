"""Keeping a few rows ready for each tab, chosen by a model of all answers so far."""

from collections.abc import Sequence
from dataclasses import replace
from time import monotonic

import numpy as np

from fastal._learner import even_audit, query_beside, resume, run_state, salience
from fastal._project._desk._cards import Salience, cards
from fastal._project._desk._delays import Delays
from fastal._project._desk._seats import FEWEST, Place, Slot
from fastal._project._desk._shared import Shared
from fastal._project._desk._watch import Watch
from fastal._project._next import shuffled
from fastal._project._second_looks import barred
from fastal._project._state import State
from fastal._storage._atomic import locked
from fastal._strategies._steps import MOST_ROWS, fits_are_rare

# One row in so many is for the audit, until it has this factor of the labels' root.
_AUDIT_EVERY, _AUDIT_SIZE = 8, 3
_LOCK_SECONDS = 3600


class Chooser:
    """Rows are given out only once the note on the disk has them, and their draws."""

    def __init__(self, shared: Shared) -> None:
        self._shared, self._watch = shared, Watch(shared.state)
        self._delays = Delays()
        self._rng = np.random.default_rng([shared.state.settings.seed, 24])
        self._turn, self._is_warm = 0, False
        #: A state and the ids that were out, and whom nothing more was found for then.
        self._dry: tuple[object, set[str]] = None, set()
        #: The ids whose cards were made without a model.
        self._plain: set[str] = set()
        self._restore(shared.state)

    def step(self) -> bool:
        """Catch up with the answers and fill the queues; say if more may be wanted."""
        shared, start = self._shared, monotonic()
        with shared.lock:
            shared.log.refresh()
            shared.seats.expire()
            entries, slots = list(shared.log.entries), dict(shared.seats.slots)
        state = self._watch.now(entries)
        proved = shared.is_proved if state is shared.state else state.is_proved
        over = _finished(state, slots, proved)
        n_labels = len(state.run.training.rows)
        if state.source is not shared.state.source:
            self._renew(state, {own: slots[own] for own in slots.keys() - over})
        with shared.lock:
            for own in over:
                if shared.seats.slots.get(own) is slots.pop(own):
                    del shared.seats.slots[own]
            shared.adopt(state, proved, self._watch.fault)
            wanted = shared.seats.wanted(self._delays.longest(n_labels))
            spare = {own: slot for own, slot in slots.items() if slot.by is None}
        if proved:
            self._commit(state, {}, {}, len(entries))
            return False
        if wanted and spare:
            given = dict(zip(spare, wanted, strict=False))
            self._commit(state, {}, given, len(entries))
            shared.is_dry = False
            return True
        if not (wanted or slots or shared.seats.tabs):
            wanted = [("", "")] * FEWEST  # Ready for whoever comes first.
        if self._dry[0] != (situation := (state, frozenset(slots))):
            self._dry = situation, set()
        if not (names := [name for _, name in wanted if name not in self._dry[1]]):
            self._commit(state, {}, {}, len(entries))
            self._highlight(state)
            return False
        # A second opinion is for one person, so people take turns to be chosen for.
        self._turn += 1
        name = names[self._turn % len(names)]
        new, given = self._choose(state, wanted, slots, name or None)
        self._commit(state, new, given, len(entries))
        self._dry[1].update([] if new else [name])
        shared.is_dry = not new
        self._delays.add(monotonic() - start)
        self._is_warm = True
        return True

    def _restore(self, state: State) -> None:
        """Take up the rows that were out when the page last ran."""
        note, tally = state.offers.page, state.tally
        places, holders = state.ids.find(note.out), {}
        for own, name in note.out.items():
            if (row := places.get(own)) is None:
                continue
            is_awaited = own in note.again and all(
                answer.by != name for answer in tally.answers(row)
            )
            if is_awaited or tally.unknown([row]):
                holders[row] = name
        for own, slot in _slots(state, [*holders]).items():
            slot.by = holders[state.ids.find([own])[own]]
            self._shared.seats.slots[own] = slot
            self._plain.add(own)
        self._shared.adopt(state, state.is_proved, None)

    def _renew(self, state: State, slots: dict[str, Slot]) -> None:
        """Read rows again, since the pool or the settings have changed."""
        places = state.ids.find(slots)
        for own, new in zip(
            places, _slots(state, [*places.values()]).values(), strict=True
        ):
            slots[own].card, slots[own].mark = new.card | {"id": own}, new.mark
        self._plain |= slots.keys()

    def _highlight(self, state: State) -> None:
        """Give those rows their highlights, which had to wait for a model."""
        slots = self._shared.seats.slots
        if self._plain and self._shared.has_shown:
            with self._shared.lock:
                held = {own: slots[own] for own in self._plain & slots.keys()}
            self._plain, places = set(), state.ids.find(held)
            rows = list(places.values())
            for card in cards(state, [*places], salience(state.learner, rows)):
                held[card["id"]].card = card

    def _choose(
        self, state: State, wanted: list[Place], slots: dict[str, Slot], by: str | None
    ) -> tuple[dict[str, Slot], dict[str, Place]]:
        """Return new rows by id, and the tab and person that each is for."""
        tally, learner = state.tally, state.learner
        resume(learner, state.run)  # Draws that reached no note were never shown.
        if fits_are_rare(len(state.run.training.rows)):
            wanted = wanted[:MOST_ROWS]  # So many take no new fit.
        busy = tally.pending.union(out := state.ids.find(slots).values())
        out_to_train = sorted({*out}.difference(state.run.audit.rows.tolist()))
        audit = self._audit(state, len(wanted), busy)
        closed = busy if by is None else busy | barred(state, by)
        size = len(wanted) - len(audit)
        chosen = query_beside(learner, size, out_to_train, sorted(closed), by)
        rows = shuffled([*audit, *chosen.tolist()], audit, self._rng)
        new, places = _slots(state, rows, salience(learner, rows)), list(wanted)
        given = {}
        for own in sorted(new, key=lambda own: not new[own].is_again):
            fitting = (x for x in places if x[1] == by or not new[own].is_again)
            if (place := next(fitting, None)) is None:
                del new[own]
            else:
                places.remove(place)
                given[own] = place
        if not self._is_warm:
            with self._watch.own_change():
                state.keep_guesses()
        return new, {own: place for own, place in given.items() if place[0]}

    def _audit(self, state: State, size: int, busy: set[int]) -> list[int]:
        """Return the audit's share of so many rows. A goal makes its own draws."""
        drawn, settings = state.run.audit.rows.tolist(), state.settings
        has_goal = settings.max_error is not None or settings.find is not None
        waiting = state.tally.unknown(row for row in drawn if row not in busy)
        if has_goal:
            return waiting[:size]
        share = int(self._rng.binomial(size, 1 / _AUDIT_EVERY))
        room = int(_AUDIT_SIZE * len(state.tally.labels) ** 0.5) - len(drawn)
        if state.source.n_rows <= len(state.run.taken(np.fromiter(busy, np.int64))):
            share = size
        if (n_new := min(room, share - len(waiting))) > 0:
            waiting += even_audit(state.learner, n_new, sorted(busy)).tolist()
        return waiting[:share]

    def _commit(
        self,
        state: State,
        new: dict[str, Slot],
        given: dict[str, Place],
        n_entries: int,
    ) -> None:
        """Write the note, and then give out rows, unless a sheet has come between."""
        shared, offers = self._shared, state.offers
        with shared.lock:
            out = {own: slot.by for own, slot in shared.seats.slots.items()}
            again = [own for own, x in (shared.seats.slots | new).items() if x.is_again]
            note = replace(offers.page, project=shared.project)
        note.classes, note.curve = shared.classes, shared.curve
        note.out, note.again = out | dict.fromkeys(new), again
        note.out |= {own: name for own, (_, name) in given.items() if not out.get(own)}
        if note == offers.page and offers.page_path.exists():
            return
        run = run_state(state.learner) if new else state.run
        note.after, note.sampling = offers.latest, run.sampling(state.source.n_rows)
        if new and state.is_blind:
            note.blind = [*note.blind, *new]
        with locked(state.folder / "sheets", _LOCK_SECONDS):
            if not self._watch.is_current():
                return
            offers.add(offers.page_path, note, state.ids)
        offers.page, state.run = note, run
        with shared.lock:
            slots, tabs = shared.seats.slots, shared.seats.tabs
            since = {entry.id for entry in shared.log.entries[n_entries:]}
            slots |= {
                own: new[own] for own in new if not (own in since or own in slots)
            }
            for own, (tab, name) in given.items():
                if (slot := slots.get(own)) is None or slot.by is not None:
                    continue
                if tab in tabs and tabs[tab].name == name:
                    shared.seats.give(slot, tab)
                elif slot.is_again:
                    del slots[own]


def _slots(
    state: State, rows: list[int], weights: Sequence[Salience] = ()
) -> dict[str, Slot]:
    ids = state.ids.noted(rows)
    parts = ids, rows, cards(state, ids, weights), state.marks.each(rows)
    return {
        own: Slot(card, mark, is_again=bool(state.tally.answers(row)))
        for own, row, card, mark in zip(*parts, strict=True)
    }


def _finished(state: State, slots: dict[str, Slot], proved: bool) -> list[str]:
    """Return the ids that need no answer any more, as when a sheet has given one."""
    places, tally = state.ids.find(slots), state.tally

    def is_needed(row: int, slot: Slot) -> bool:
        if slot.turn < 0:
            return True
        return not proved and bool(slot.is_again or tally.unknown([row]))

    return [
        own
        for own in slots
        if not (own in places and is_needed(places[own], slots[own]))
    ]
