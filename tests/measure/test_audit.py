"""Audit rows are a sample apart, whatever else happens to the learner."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastal
from fastal import ActiveLearner
from fastal._learner import resume, run_state
from tests.data import documents, table, taught
from tests.strategies.all import ALL, SEARCHES, name

X, y = table()


def audited(strategy=None, size=80, pool=X, **options):
    learner = taught(pool, y, strategy, **options)
    rows = learner.audit(size)
    learner.teach(rows, y[rows])
    return learner, rows


@pytest.mark.parametrize("strategy", ALL + SEARCHES, ids=name)
def test_audit_labels_reach_no_fit_and_no_query(strategy):
    learner, rows = audited(strategy)
    pending = learner.audit(20)
    twin = taught(X, y, strategy)
    twin.skip(np.append(rows, pending))
    assert_array_equal(learner.labeled_rows, np.arange(40))
    assert_array_equal(learner.query(15), twin.query(15))
    assert_array_equal(learner.predict_proba(X), twin.predict_proba(X))
    assert np.isnan(learner.scores()[rows]).all()


def test_audits_add_up_until_the_pool_is_spent():
    learner, first = audited()
    before = learner.estimate("accuracy")
    second = learner.audit(200, exclude=[50, 51])
    assert not {*second} & {*first, 50, 51, *range(40)}
    assert_array_equal(learner.estimate("accuracy").pending, second)
    learner.teach(second, y[second])
    after = learner.estimate("accuracy")
    assert (after.n_audited, after.n_pending) == (280, 0)
    assert_array_equal(after.labels, y[after.rows])
    assert after.high - after.low < before.high - before.low
    assert len(learner.audit(10**6)) == len(X) - 320
    assert len(learner.audit(5)) == len(learner.query(5)) == 0


def test_every_row_has_the_chance_that_its_weight_says():
    totals = []
    for seed in range(60):
        audit = run_state(audited(size=100, random_state=seed)[0]).audit
        totals.append(np.mean(audit.weights * y[audit.rows]))
    assert np.mean(totals) == pytest.approx(y[40:].sum(), rel=0.04)


def test_an_audit_survives_saving_pickling_and_a_change_of_strategy(tmp_path):
    learner, rows = audited()
    learner.run(y.__getitem__, budget=100, batch_size=50)
    pending = learner.audit(10)
    learner.skip(pending[0])
    learner.save(tmp_path / "run.json")
    copies = (
        ActiveLearner.load(tmp_path / "run.json", X),
        pickle.loads(pickle.dumps(learner)),
    )
    learner.strategy = fastal.QueryByCommittee()
    estimates = [it.estimate("f1") for it in (learner, *copies)]
    assert estimates[0] == estimates[1] == estimates[2]
    assert "1 audit rows skipped" in str(estimates[0])
    assert_array_equal(copies[0].audit(5), learner.audit(5))
    changed = X.copy()
    changed[rows[3]] += 1
    with pytest.raises(ValueError, match="not the pool"):
        ActiveLearner.load(tmp_path / "run.json", changed)


def test_a_file_with_audit_labels_is_not_overwritten(tmp_path):
    audited()[0].save(path := tmp_path / "run.json")
    with pytest.raises(FileExistsError, match="80 labels"):
        taught(X, y).run(y.__getitem__, budget=1, save_to=path)


@pytest.mark.parametrize(
    "damage",
    [{"weights": [1.0]}, {"stand_ins": [0]}, {"arrivals": [[5], [0]]}, {"rows": [-1]}],
)
def test_a_damaged_audit_is_refused(damage, tmp_path):
    audited()[0].save(path := tmp_path / "run.json")
    fields = json.loads(path.read_text())
    fields["sampling"]["audit"] |= damage
    path.write_text(json.dumps(fields))
    with pytest.raises(ValueError, match="damaged"):
        ActiveLearner.load(path, X)


def test_new_rows_widen_the_interval_until_they_are_audited(tmp_path):
    # The new rows are all positive, and look like the old ones.
    longer, truth = np.vstack([X, X[:300]]), np.append(y, np.ones(300, int))
    learner, _ = audited()
    learner.save(tmp_path / "run.json")
    loaded = ActiveLearner.load(tmp_path / "run.json", longer, appended=True)
    learner.grow(longer)
    wide, same = learner.estimate("prevalence"), loaded.estimate("prevalence")
    assert wide == same
    assert "300 rows joined after the audit" in str(wide)
    assert wide.low < 1 / 3 < truth.mean() < wide.high
    rows = learner.audit(150)
    learner.teach(rows, truth[rows])
    narrow = learner.estimate("prevalence")
    assert narrow.low < truth.mean() < narrow.high < narrow.low + 0.15


def test_the_state_follows_rows_to_their_new_places():
    learner, rows = audited(estimator=fastal.PETClassifier())
    state = json.loads(json.dumps(run_state(learner).sampling(len(X))))
    order = np.random.default_rng(0).permutation(len(X))
    moved = order.argsort()
    other = ActiveLearner(X[order], estimator=fastal.PETClassifier(), random_state=0)
    other.teach(moved[np.append(np.arange(40), rows)], np.append(y[:40], y[rows]))
    resume(other, run_state(other).with_sampling(state, len(X), moved))
    assert_array_equal(other.labeled_rows, moved[:40])
    assert other.estimate("auc").low == pytest.approx(learner.estimate("auc").low)
    half = ActiveLearner(X[:300], y=[*y[:40], *[None] * 260])
    resume(half, run_state(half).with_sampling(state, 300))
    half.teach(rows[rows < 300], y[rows[rows < 300]])
    assert_array_equal(half.estimate("auc").rows, rows[rows < 300])


def test_a_bad_label_beside_audit_rows_records_nothing():
    learner = ActiveLearner(X, random_state=0)
    rows = learner.audit(4)
    learner.teach(rows[:2], [0, 1])
    with pytest.raises(TypeError, match="Use one type"):
        learner.teach([rows[2], learner.query()[0]], ["a", "b"])
    with pytest.raises(ValueError, match="differ in length"):
        learner.teach(rows, [0, 1])
    assert learner.estimate("prevalence").n_audited == 2
    assert not len(learner.labeled_rows)


def test_prevalence_needs_no_model_that_can_read_the_pool():
    texts, labels = documents()
    learner = taught(texts, labels, fastal.RandomSampling())
    rows = learner.audit(500)
    learner.teach(rows, labels[rows])
    assert learner.estimate("prevalence").value == (labels == "ham").mean()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from("aqtsf"), st.integers(0, 11)), max_size=14))
def test_each_row_has_one_role(steps):
    learner = ActiveLearner(X[:12], fastal.UncertaintySampling(), random_state=0)
    audit, labeled, skipped = set(), set(), set()
    for step, row in steps:
        if step in "aq":
            rows = {*(learner.audit if step == "a" else learner.query)(row % 4)}
            assert not rows & (audit | labeled | skipped)
            audit |= rows if step == "a" else set()
        elif step == "t":
            learner.teach(row, y[row])
            labeled, skipped = labeled | {row}, skipped - {row}
        elif step == "s":
            learner.skip(row)
            skipped |= {row} - labeled
        else:
            learner.forget(row)
            labeled, skipped = labeled - {row}, skipped - {row}
    for it in learner, pickle.loads(pickle.dumps(learner)):
        assert {*it.labeled_rows} == labeled - audit
        assert {*it.skipped_rows} == skipped
        assert {*run_state(it).agreed.rows} == labeled
