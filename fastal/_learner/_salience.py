"""What a labelling page marks in a row: the words and fields that matter."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from fastal._data import naming_the_row
from fastal._learner._explaining import explainer_of, ranking_of
from fastal._learner._learner import ActiveLearner
from fastal._learner._state import RunState
from fastal._learner._workspace import Workspace
from fastal._models import unfreeze
from fastal._models._auto import is_auto
from fastal._models._auto._explain import QUICK, Case, Explainer
from fastal._models._auto._spans import Spans, merged
from fastal._parallel import single_threaded_blas
from fastal._strategies import Round
from fastal._strategies._steps import kept_fits

Salience: TypeAlias = dict[Hashable, tuple[float, Spans]]

# A row has at most so many marked words, each at so many of its places, and none that
# is weaker than this share of the strongest.
_WORDS, _PLACES, _WEAKEST = 6, 4, 0.2
# These may move a model that has few labels, but to a reader their marks are noise.
_PETTY = {word for word in ENGLISH_STOP_WORDS if len(word) < 4} - {"no", "not"}


def salience(learner: ActiveLearner, rows: Any) -> list[Salience]:
    """Return, for each row and by column, an importance and the spans of some words.

    Neither says for which label. The row's strongest column has importance 1, and one
    that is left out has none. The model is the latest that the learner has fitted, so
    it may lack the newest labels. Without Auto's model, the dictionaries are empty.
    Of a long text, only the first 12 kB are read.
    """
    with learner._snapshot() as (work, state):
        rows = work.positions(rows)
        explainer = _latest(work, state) if len(rows) else None
    if explainer is None:
        return [{} for _ in rows]
    with single_threaded_blas(), naming_the_row(X := work.pool.take(rows), rows):
        return [_marks(explainer, case) for case in explainer.cases(X)]


def _latest(work: Workspace, state: RunState) -> Explainer | None:
    if not is_auto(unfreeze(work.model)):
        return None
    before, now = work.last_round, work.round(state)
    # The learner lets go of a round at the next label, so the last that served is kept.
    kept: list[Round] = now.per_pool(_latest, list)
    known = filter(None, [now, before, *kept_fits(now), *kept])
    fits = [
        x for x in known if x.term_weights is not None or (x.is_fitted and x.has_model)
    ]
    # Labels that have been taken back must not keep their fit in front.
    fit = min(fits, key=lambda x: abs(len(x.rows) - len(now.rows)), default=now)
    may_rank = not fits or fit.term_weights is not None
    if may_rank and (ranking := ranking_of(work, fit)):
        kept[:] = [fit]
        return explainer_of(fit, ranking, QUICK)
    if not work.can_answer(now):
        return None
    if (tutor := fit.tutor()) and tutor.own is None and tutor.student:
        fit = tutor.student  # Labels are still too few to add to the hints.
    else:
        kept[:] = [fit]
    return explainer_of(fit, unfreeze(fit.own()), QUICK)


def _marks(explainer: Explainer, case: Case) -> Salience:
    spans: dict[int, Spans] = defaultdict(list)
    words = [word for word in case.words() if word.text.lower() not in _PETTY][:_WORDS]
    for word in words:
        if word.size > _WEAKEST * words[0].size:
            spans[word.column] += word.spans[:_PLACES]
    if explainer.encoder.layout != "sparse" and len(explainer.groups) == 1:
        sizes = dict.fromkeys(explainer.groups[0], 1.0)
    else:
        sizes = dict.fromkeys(explainer.texts, 0.0)
        for group, losses in case.columns():
            sizes |= dict.fromkeys(group, float(np.abs(case.effects(losses)[0]).mean()))
    names, most = explainer.encoder.schema._keys, max(sizes.values(), default=0) or 1
    return {names[j]: (sizes[j] / most, merged(spans[j])) for j in sorted(sizes)}
