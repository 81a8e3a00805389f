"""Answering the browsers."""

import re
from collections.abc import Callable
from typing import Any

from fastal._labels import SKIP
from fastal._page import Refusal
from fastal._project._desk import _lists, _panel
from fastal._project._desk._cards import cards, picture
from fastal._project._desk._seats import Slot
from fastal._project._desk._shared import Shared
from fastal._project._journal import Entry
from fastal._project._json_files import conforms
from fastal._project._owners import checked_name
from fastal._project._state import State
from fastal._text import one_line, quoted, visible

Json = dict[str, Any]

_KEY = re.compile(r"[\w-]{8,64}", re.ASCII)
_LONGEST_NAME, _LONGEST_CLASS, _LONGEST_LABEL = 100, 200, 20_000
_MOST_ACTIONS = 200


class Desk:
    """A request says all that its tab has, so one may be lost or repeated."""

    def __init__(self, shared: Shared, by: str | None) -> None:
        self._shared, self._by = shared, by
        self._names: dict[str, str] = {}
        self._counted: tuple[State | None, Json] = None, {}
        self.routes: dict[str, Callable[[Json], Json]] = {
            "sync": self.sync,
            "leave": self.leave,
            "history": self.history,
            "review": self.review,
            "row": self.row,
        }

    def sync(self, request: Json) -> Json:
        """Save a tab's actions, and return its queue and the side panel."""
        shared = self._shared
        reply: Json = {"project": shared.project, "saved": [], "refused": {}}
        if request.get("name") is not None and request.get("project") == shared.project:
            reply |= self._visit(request, reply)
        # Last, since an action may have added a class.
        setup = _panel.setup(shared, self._by)
        is_new = setup["revision"] != request.get("setup")
        return reply | ({"setup": setup} if is_new else {})

    def leave(self, request: Json) -> Json:
        """Let a closed tab's rows go to others."""
        with self._shared.lock:
            self._shared.seats.leave(_key(request, "tab"))
        return {}

    def history(self, request: Json) -> Json:
        """Return a part of a person's answers, the latest first."""
        name, search = self._name(request), _field(request, "search", str, "")
        with self._shared.lock:
            answers = self._shared.log.history(name)
        return _lists.history(self._shared.state, answers, search, _start(request))

    def review(self, request: Json) -> Json:
        """Return a part of the rows that need another look."""
        self._shared.wants_suspects = True
        self._shared.to_measure.set()
        return _lists.review(self._shared, _start(request))

    def row(self, request: Json) -> Json:
        """Return one row of either list."""
        own = _field(request, "id", str)
        if (found := _lists.opened(self._shared.state, own)) is None:
            raise Refusal(f"The pool has no row {quoted(own)}.")
        return found

    def image(self, own: str, column: str) -> bytes | None:
        """Return a row's image in one of its columns, if it has one there."""
        return picture(self._shared.state, own, column)

    def _visit(self, request: Json, reply: Json) -> Json:
        shared = self._shared
        tab, name = _key(request, "tab"), self._name(request)
        holding = _field(request, "holding", dict[str, int], {})
        actions = _field(request, "actions", list[dict[str, Any]], [])[:_MOST_ACTIONS]
        with shared.lock:
            shared.seats.visit(tab, name, holding)
            try:
                for action in actions:
                    self._try(action, tab, reply)
            except OSError as error:
                reply["unsaved"] = error.strerror or one_line(error)
            queue = [x.card for x in shared.seats.queue(tab, is_dry=shared.is_dry)]
            reply["yours"] = shared.log.counts[name]
            reply["people"] = sorted({x.name for x in shared.seats.tabs.values()})
            reply["held"] = sum(x.tab != tab for x in shared.seats.slots.values())
        shared.has_shown |= bool(queue) or shared.is_dry or shared.is_proved
        if actions or len(queue) < 2:
            shared.to_choose.set()
        if self._counted[0] is not (state := shared.state):
            self._counted = state, _panel.counts(shared)
        return {
            "name": name,
            "queue": [card["id"] for card in queue],
            "cards": [x for x in queue if holding.get(x["id"]) != x["revision"]],
            "proved": shared.is_proved,
            "dry": shared.is_dry,
            "counts": self._counted[1],
            "figures": shared.figures,
            "faults": [one_line(x) for x in dict(shared.faults).values() if x],
        }

    def _name(self, request: Json, key: str = "name") -> str:
        """Return a person's name as it was first typed, here or for a sheet."""
        if (given := _field(request, key, str)) not in self._names:
            if len(given) > _LONGEST_NAME:
                raise Refusal(f"A name has at most {_LONGEST_NAME} characters.")
            if not given.strip():
                raise Refusal("Type a name.")
            try:
                name = checked_name(given) or ""
            except ValueError as error:
                raise Refusal(str(error).replace("--by", "The name")) from None
            files = self._shared.state.files
            known = [*(x.by for x in files.entries), *self._names.values()]
            self._names[given] = files.offers.owners(known).spelt(name)
        return self._names[given]

    def _try(self, action: Json, tab: str, reply: Json) -> None:
        key = _key(action, "key")
        try:
            if key not in self._shared.log.keys:
                self._act(action, key, tab)
        except ValueError as error:
            reply["refused"][key] = one_line(error)
        else:
            reply["saved"].append(key)

    def _act(self, action: Json, key: str, tab: str) -> None:
        """An action names its own person, since it may have waited for days."""
        shared, own = self._shared, _field(action, "id", str)
        state, name = shared.state, self._name(action, "by")
        slot, row = shared.seats.slots.get(own), state.ids.find([own]).get(own)
        if row is None and slot is None and own not in shared.earlier:
            raise Refusal(f"The pool has no row {quoted(own)}.")
        if action.get("later"):
            return shared.seats.put_off(tab, own)
        if "undo" in action:
            entry = shared.log.before(name, own, _key(action, "undo"))
        else:
            entry = self._entry(action, own, name, row, slot)
        if entry is not None:
            shared.log.add(entry._replace(key=key, after=state.offers.latest))
        if entry is not None and entry.label is not None:
            shared.classes = _with_new(shared.classes, entry, state)
            if slot is not None and not (slot.is_again and slot.by != name):
                shared.seats.answered(tab, own)
        elif row is not None and not (entry and entry.review):
            seat = shared.seats.tabs[tab]
            if seat.name == name and not shared.log.answer(name, own):
                card = slot.card if slot else cards(state, [own])[0]
                is_again = entry.again if entry else bool(slot and slot.is_again)
                mark = state.marks.each([row])[0]
                shared.seats.recall(own, Slot(card, mark, name, tab, is_again))

    def _entry(
        self, action: Json, own: str, name: str, row: int | None, slot: Slot | None
    ) -> Entry:
        state, last = self._shared.state, self._shared.log.answer(name, own)
        label = self._label(_field(action, "label", str))
        is_review = bool(action.get("review")) or bool(last and last.review)
        is_again = is_review or (last.again if last else bool(slot and slot.is_again))
        mark = slot.mark if slot else [] if row is None else state.marks.each([row])[0]
        return Entry(own, label, name, again=is_again, review=is_review, mark=mark[1:])

    def _label(self, text: str) -> str | float:
        """Return an answer as the file keeps it, if the project could read it back."""
        state = self._shared.state
        task, reader = state.task, state.task.cell_reader(state.settings.classes)
        if len(text) > _LONGEST_LABEL or visible(text) != text:
            raise Refusal("That is too long for a label, or is not plain text.")
        reader.accept([*(state.settings.accepted or ()), *self._shared.classes, text])
        try:
            (label,) = reader.read([text], lambda _: "")
        except ValueError as error:
            raise Refusal(str(error).removeprefix(": ")) from None
        if label is None:
            raise Refusal(f"{quoted(text)} is not a label.")
        if label == SKIP or task.is_numeric:
            return label  # type: ignore[no-any-return]
        new = set(reader.classes).difference(self._shared.classes)
        if any(len(name) > _LONGEST_CLASS for name in new):
            raise Refusal(f"A class has at most {_LONGEST_CLASS} characters.")
        return task.written(label)


def _with_new(classes: list[str], entry: Entry, state: State) -> list[str]:
    """Return the classes with any that an answer has added."""
    if state.settings.classes is not None or entry.label in (SKIP, *classes):
        return classes
    reader = state.task.cell_reader(None)
    reader.accept([entry.label])
    reader.read([entry.label], str)
    return list(dict.fromkeys([*classes, *reader.classes]))


def _field(request: Json, key: str, kind: Any, default: Any = None) -> Any:
    if not conforms(value := request.get(key, default), kind):
        raise Refusal(f"The request's {quoted(key)} is missing or of the wrong type.")
    return value


def _key(request: Json, key: str) -> str:
    if not _KEY.fullmatch(value := _field(request, key, str)):
        raise Refusal(f"The request's {quoted(key)} must be 8 to 64 letters or digits.")
    return str(value)


def _start(request: Json) -> int:
    return max(0, int(_field(request, "start", int, 0)))
