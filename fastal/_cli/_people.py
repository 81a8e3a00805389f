"""How reliable people, hints and labels seem, for people."""

from collections.abc import Iterator
from typing import Any

from fastal._project._votes import POOL
from fastal._text import count, listed, quoted

_MOST, _MOST_NAMED = 30, 3


def who(name: str | None) -> str:
    """Return what to call a voter."""
    if name == POOL:
        return "(the pool's labels)"
    return "(no name)" if name is None else name[:40]


def describe_people(status: dict[str, Any]) -> Iterator[str]:
    """Yield a line for each person, and the differences that the record shows."""
    if not (people := status["labelers"]):
        return
    # An order by accuracy would suggest differences that may be chance.
    people = sorted(people, key=lambda x: (not x["worse_than"], who(x["name"])))
    shown = sorted(people[:_MOST], key=lambda x: who(x["name"]).casefold())
    yield from _table("People", "answers", [(who(x["name"]), x) for x in shown])
    if len(people) > _MOST:
        yield f"  and {len(people) - _MOST:,} more, which --json lists"
    for person in (worse := [x for x in shown if x["worse_than"]]):
        names = sorted(map(who, person["worse_than"]))
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED:] = [count(len(names) - _MOST_NAMED, "other")]
        better = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        yield f"The record shows that {who(person['name'])} errs more than {better}."
    if not worse:
        yield "The record does not show that any of them is better than another."


def describe_hints(status: dict[str, Any]) -> Iterator[str]:
    """Yield a line for each column of hints, and the cells that count as none."""
    if hints := status["hints"]:
        yield from _table("Hints", "rows", [(x["name"][:40], x) for x in hints])
        if any(x["agreement"] is not None for x in hints):
            yield "Agreement is on the labelled rows, which were chosen for being hard."
        yield from describe_ignored(hints)


def describe_ignored(hints: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a line for each column with cells that are no label, or no number."""
    for own in hints:
        if own["ignored"]:
            cells = own["name"], own["ignored"], own["ignored_examples"]
            yield _ignored(*cells, "no label of this project")
        if n_cells := own["confidence_ignored"]:
            cells = own["confidence"], n_cells, own["confidence_examples"]
            yield _ignored(*cells, "no number")


def describe_doubts(status: dict[str, Any]) -> Iterator[str]:
    """Yield how often people disagree, and how many labels are probably wrong."""
    if (share := status["disagreement"]) is not None:
        yield (
            "Accuracy and bounds are against people's labels. Two answers to the same "
            f"row differ {share:.1%} of the time."
        )
        if n_again := status["answered_again"]:
            yield (
                f"That includes {count(n_again, 'doubtful row')} that went out again, "
                "so on others they may differ less."
            )
    if size := len(status["suspects"] or ()):
        verb, them = ("is", "it") if size == 1 else ("are", "them")
        yield f"{count(size, 'label')} {verb} probably wrong. To recheck {them}, run:"
        yield f"  {status['recheck_command']}"


def _ignored(column: str, n_cells: int, examples: list[str], what: str) -> str:
    verbs = ("is", "counts") if n_cells == 1 else ("are", "count")
    return (
        f"In {quoted(column)}, {count(n_cells, 'cell')} {verbs[0]} {what}, and "
        f"{verbs[1]} as empty: {listed(examples)}{', ...' * (len(examples) > 2)}"
    )


def _table(title: str, unit: str, rows: list[tuple[str, Any]]) -> Iterator[str]:
    width = max(len(title) - 1, *(len(name) for name, _ in rows))
    yield f"{title + ':':<{width + 2}}  {unit:>9}  accuracy (95% interval)  agreement"
    for name, own in rows:
        accuracy = "not known yet"
        if own["accuracy"] is not None:
            accuracy = "{accuracy:.0%} ({low:.0%} to {high:.0%})".format(**own)
        alike = "-" if own["agreement"] is None else f"{own['agreement']:.0%}"
        yield f"  {name:<{width}}  {own['count']:>9,}  {accuracy:<23}  {alike:>9}"
