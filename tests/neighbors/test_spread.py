import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from fastal import ACMS, ActiveLearner
from fastal._neighbors import _spread
from fastal.compat import skactiveml
from tests.neighbors.oracle import FORMS, tied_pool


def by_the_description(X, ranking, labeled, metric, voters, group, memory):
    with np.errstate(invalid="ignore"):
        distance = np.nan_to_num(cdist(X, X, metric), nan=1)
    blank = [row for row in ranking if metric == "cosine" and not X[row].any()]
    left, picks = [row for row in ranking if row not in blank], []
    last_voter = np.sort(distance[:, labeled])[:, :voters][:, -1]
    while left:
        for start in range(0, len(left), 5 * group):
            rows, counted = left[start : start + 5 * group], picks[-memory:]
            for end in range(5, len(rows) + 5, 5):
                gaps = {r: min([last_voter[r], *distance[r, counted]]) for r in rows}
                gains = {
                    row: sum(max(0, gaps[r] - distance[row, r]) for r in rows[:end])
                    for row in rows[:end]
                    if row not in picks
                }
                best = [r for r in gains if gains[r] >= 0.9999 * max(gains.values())]
                picks.append(best[0] if picks else rows[0])
                counted.append(picks[-1])
        left = [row for row in left if row not in picks]
    return picks + blank


@given(
    seed=st.integers(0, 2**32),
    metric=st.sampled_from(["cosine", "euclidean"]),
    form=st.sampled_from(list(FORMS)),
    voters=st.sampled_from([1, 5]),
    group=st.sampled_from([2, 64]),
    memory=st.sampled_from([3, 2048]),
)
def test_a_batch_follows_the_description(seed, metric, form, voters, group, memory):
    rng = np.random.default_rng(seed)
    X, rows = tied_pool(rng, 36, 3, metric), np.arange(rng.integers(2, 15))
    plain, spread = (
        ActiveLearner(
            FORMS[form](X),
            ACMS(voters, metric=metric, n_initial=2, spread=flag),
            random_state=0,
        )
        for flag in (False, True)
    )
    for learner in plain, spread:
        learner.teach(rows, rows % 2)
    ranking = plain.query(36).tolist()
    expected = by_the_description(X, ranking, rows, metric, voters, group, memory)
    assert expected[0] == ranking[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_spread, "_MEMORY", memory)
        patch.setattr(_spread, "_GROUP", group)
        for size in 1, 2, 7, 36:
            assert_array_equal(spread.query(size), expected[:size])


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_a_batch_holds_no_copies_while_the_window_has_other_rows(metric):
    rng = np.random.default_rng(0)
    X = np.vstack(
        [rng.normal(size=(30, 8)), rng.normal(size=(200, 8)).repeat(4, axis=0)]
    )
    learner = ActiveLearner(X.astype("f4"), ACMS(metric=metric), random_state=0)
    learner.teach(range(30), X[:30, 0] > 0)
    assert len(np.unique(X[learner.query(100)], axis=0)) == 100


def test_batches_of_many_classes_beat_random_rows(data_dir):
    stored = np.load(data_dir / "embeddings" / "clinc150.npz")
    X, y, accuracies = stored["X"].astype(np.float32), stored["y"], []
    for n_random in 40, 840:
        learner = ActiveLearner(X[1200:], ACMS(), task="classification", random_state=0)
        learner.teach(range(n_random), y[1200:][:n_random])
        learner.run(y[1200:].take, budget=840 - n_random, batch_size=40)
        accuracies.append((learner.predict(X[:1200]) == y[:1200]).mean())
    assert accuracies[0] > accuracies[1] + 0.03


def test_the_adapters_utilities_lead_to_its_picks():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.where(np.arange(200) < 20, X[:, 0] > 0, np.nan)
    picks, table = skactiveml.ACMS().query(X, y, batch_size=9, return_utilities=True)
    assert_array_equal(np.nanmax(table, axis=1), table[range(9), picks])
    assert set(picks) != set(skactiveml.ACMS(spread=False).query(X, y, batch_size=9))


@pytest.mark.parametrize("kind", [ACMS, skactiveml.ACMS])
def test_a_pickle_from_before_the_parameter(kind):
    old = kind()
    del old.spread
    assert pickle.loads(pickle.dumps(old)).get_params()["spread"] is True
