"""From a project's rows and answers to a learner, and on to the next sheet."""

from pathlib import Path

import numpy as np

from fastal import _strategies
from fastal._learner import ActiveLearner, resume, run_state
from fastal._project import _sheets
from fastal._project._labels import SKIP
from fastal._project._matching import is_fragile
from fastal._project._offers import Offer
from fastal._project._sheets import LABEL
from fastal._project._state import State
from fastal._storage._atomic import replace
from fastal._strategies import Need, Strategy
from fastal._tables._cells import as_text, is_vector
from fastal._tables._files import MAX_SHEET_BYTES
from fastal._tables._write import sheet_csv, sheet_workbook
from fastal._text import folded, listed, quoted, suggestion
from fastal._validation import warn

#: The share of its rows that a search sets out to find.
RECALL = 0.95
STRATEGIES = {
    "auto": "Auto",
    "random": "RandomSampling",
    "uncertainty": "UncertaintySampling",
    "weighted-uncertainty": "WeightedUncertaintySampling",
    "bootstrap-lv": "BootstrapLV",
    "committee": "QueryByCommittee",
    "diverse": "DiverseBatch",
    "badge": "BADGE",
    "acms": "ACMS",
    "coreset": "CoreSet",
    "typical": "TypicalSampling",
}


def strategy_named(name: str) -> Strategy:
    """Return a strategy by its short name, or by its class's."""
    for short, long in STRATEGIES.items():
        if folded(name).replace("_", "-") in (short, long.lower()):
            inner = [_strategies.UncertaintySampling()] * (short == "diverse")
            strategy: Strategy = getattr(_strategies, long)(*inner)
            return strategy
    raise ValueError(
        f"There is no strategy {quoted(name)}.{suggestion(name, STRATEGIES)} Choose "
        f"from {listed(STRATEGIES)}."
    )


def build_learner(state: State) -> ActiveLearner:
    """Return a learner that knows all that the project does."""
    settings, tally = state.settings, state.tally
    if settings.find is None:
        strategy = strategy_named(settings.strategy)
    else:
        strategy = _strategies.RelevanceSampling(settings.find, recall=RECALL)
    is_open = settings.task == "regression" or len(state.classes) < 2
    learner = ActiveLearner(
        state.features.pool(in_memory=Need.ONE_PLACE in strategy._needs()),
        strategy,
        random_state=settings.seed,
        task=settings.task,
        classes=None if is_open else state.classes,
    )
    if (sampling := state.offers.sampling(state.ids)) is not None:
        try:
            drawn, moved = sampling
            start = run_state(learner)
            resume(learner, start.with_sampling(drawn, state.source.n_rows, moved))
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"The random draws in {state.folder / 'offers'} are damaged: {error}"
            ) from error
    if labels := list(tally.labels.values()):
        learner.teach(list(tally.labels), labels)
    learner.skip(sorted(tally.skipped))
    return learner


def choose(state: State, size: int, n_audit: int) -> tuple[list[int], Offer]:
    """Return the rows of the next sheet in the order to show them, and its note."""
    tally, learner = state.tally, build_learner(state)
    # Audit rows that are on no sheet: it was deleted, or a kill came before it.
    owed = [row for row in tally.audit if not tally.is_known(row)]
    again = tally.again[:size]
    busy = [*tally.pending, *tally.disputed]
    audit = owed
    if n_audit > len(owed):
        audit = owed + learner.audit(n_audit - len(owed), exclude=busy).tolist()
    is_long = state.source.n_rows > 10**6 and state.progress
    fresh = learner.query(size - len(again), exclude=busy + audit, progress=is_long)
    rows = [*again, *fresh.tolist(), *audit]
    if not rows:
        raise ValueError(
            "No row is left to offer: each has an answer or is on a sheet."
        )
    sampling = run_state(learner).sampling(state.source.n_rows)
    ids = state.ids
    votes = (len(tally.disputed[row]) for row in again)
    offer = Offer(
        ids.at(rows),
        ids.at(audit),
        dict(zip(ids.at(again), votes, strict=True)),
        state.features.marks(rows, ids),
        sampling or None,
    )
    if audit:
        # People who knew which rows are the test might take more care over those.
        np.random.default_rng([state.settings.seed, *rows[:8]]).shuffle(rows)
    return rows, offer


def write_next(state: State, size: int, n_audit: int, *, xlsx: bool) -> Path:
    """Write the next note and its sheet, and return the sheet's path."""
    rows, offer = choose(state, size, n_audit)
    if xlsx:
        choices = state.settings.classes
        has_menu = choices and state.settings.task == "classification"
        menu = [*(choices or ()), SKIP] if has_menu else []
        data = sheet_workbook(_contents(state, rows), menu)
    else:
        data = sheet_csv(_contents(state, rows))
    if len(data) > MAX_SHEET_BYTES // 2:
        raise ValueError(
            f"A sheet of these {len(rows):,} rows would hold {len(data) / 1e6:,.0f} "
            "MB, too near the limit to be read back. Ask for fewer rows."
        )
    numbers = [*state.offers.by_number, *map(_sheets.number_of, state.paths)]
    number = 1 + max(filter(None, numbers), default=0)
    (folder := state.folder / "sheets").mkdir(exist_ok=True)
    while any(folder.glob(f"{number:04}.*")):
        number += 1
    path = folder / f"{number:04}.{'xlsx' if xlsx else 'csv'}"
    # A note without its sheet offers nothing, so a kill between the two does no harm.
    note = state.offers.add(number, offer, state.ids)
    try:
        replace(path, data)
    except OSError:
        note.unlink()
        raise
    if not xlsx and (fragile := next(filter(is_fragile, offer.ids), None)):
        warn(
            f"A spreadsheet rounds ids such as {fragile} when it saves a CSV file. "
            "Sheets made with --xlsx keep them."
        )
    return path


def _contents(state: State, rows: list[int]) -> list[list[str]]:
    """Return the header and the rows: the id, an empty label, and the cells to read."""
    source, settings = state.source, state.settings
    own = {source.name_of(name) for name in (settings.id, settings.label) if name}
    table = source.cells(np.array(rows, np.int64))
    names = [
        field.name
        for field in table.schema
        if not (field.name in own or field.name.startswith("__index_level_"))
        and not (is_vector(field.type) or "binary" in str(field.type))
    ]
    taken = LABEL, folded(settings.key)
    header = [f"{name} (pool)" if folded(name) in taken else name for name in names]
    columns = [as_text(table[name]).to_pylist() for name in names]
    body = zip(state.ids.at(rows), [""] * len(rows), *columns, strict=True)
    return [[settings.key, LABEL, *header], *map(list, body)]
