import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastal import ACMS, ActiveLearner
from fastal._neighbors import _spread
from fastal.compat import skactiveml
from tests.neighbors import oracle
from tests.neighbors.oracle import FORMS, tied_pool


def by_the_description(X, ranking, labeled, metric, voters, window, group):
    def similarities(row, others):
        found = oracle.neighbors_of(X, row, dict.fromkeys(others), metric)
        return [similarity for similarity, _ in found] + [0] * voters

    blank = [row for row in ranking if metric == "cosine" and not X[row].any()]
    left, picks = [row for row in ranking if row not in blank], []
    last = {row: similarities(row, labeled)[voters - 1] for row in left}
    while left:
        earlier = picks[len(picks) - len(picks) % group :]
        ahead = left[: window * (len(earlier) + 1) - len(earlier)]
        margins = [max(0, similarities(r, earlier)[0] - last[r]) for r in ahead]
        picks.append(left.pop(np.argmin(margins)))
    return picks + blank


@given(
    seed=st.integers(0, 2**32),
    metric=st.sampled_from(["cosine", "euclidean"]),
    form=st.sampled_from(list(FORMS)),
    voters=st.sampled_from([1, 5]),
    window=st.sampled_from([2, 10]),
    group=st.sampled_from([3, 512]),
)
def test_a_batch_follows_the_description(seed, metric, form, voters, window, group):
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
    expected = by_the_description(X, ranking, rows, metric, voters, window, group)
    assert expected[0] == ranking[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_spread, "_WINDOW", window)
        patch.setattr(_spread, "_GROUP", group)
        for size in 1, 2, 7, 36:
            assert_array_equal(spread.query(size), expected[:size])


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
