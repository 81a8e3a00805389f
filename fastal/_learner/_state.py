"""The one description of a learner's state, which its file and its pickle both hold.

To store something more, give it a key in ``describe``. A key named like one of the
constructor's arguments is passed to it; any other needs a line in ``restore``. Values
are built-ins and arrays, and come back from a file as lists. None is left out of a
file, and older files and pickles lack newer keys, so read those with ``get``.
"""

import inspect
from typing import Any, TypeAlias

from fastal._learner._core import Learner
from fastal._learner._search import SearchingLearner
from fastal._round import ClassWatch, Ledger
from fastal._validation import check_count, check_positions

State: TypeAlias = dict[str, Any]

_ARGUMENTS = inspect.signature(Learner).parameters.keys() - {"X", "y", "n_jobs"}


def describe(learner: SearchingLearner) -> State:
    """Return all that decides the learner's next batch, but for its pool."""
    ledger = learner._ledger
    return {
        "random_state": learner._seed,
        "strategy": learner._strategy,
        "estimator": learner._estimator,
        "rows": ledger.rows,
        **learner._task.describe(ledger.labels),
        "first_teach": ledger.n_first,
        "skipped": ledger.skipped,
        "sampling": learner._sampling_state() or None,
    }


def arguments(state: State) -> State:
    """Return the part of a state that the constructor takes."""
    return {name: state[name] for name in _ARGUMENTS & state.keys()}


def restore(learner: SearchingLearner, state: State) -> None:
    """Give a new learner the rest of a state, checked."""
    n_rows = learner._pool.n_rows
    rows = check_positions(state["rows"], n_rows)
    labels, _, learner._task = learner._task.restore(state)
    ledger = Ledger().teach(rows, labels)
    ledger = ledger.skip(check_positions(state["skipped"], n_rows, "skipped"))
    n_first = check_count(state["first_teach"], "first_teach")
    learner._ledger = Ledger(ledger.rows, ledger.labels, n_first, ledger.skipped)
    learner._restore_sampling(state.get("sampling"))
    if learner._watch is not None:
        learner._watch = ClassWatch(ledger.labels, may_be_amounts=False)


def upgraded(state: State) -> State:
    """Return a pickle's state in today's keys: 0.1.0 kept the ledger's apart."""
    ledger = state.get("ledger")
    return (
        state if ledger is None else state | ledger | {"first_teach": ledger["n_first"]}
    )
