"""The modAL adapter, by itself and against the installed modAL."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fastal
from fastal.compat import modal
from fastal.compat.modal import ActiveLearner, QueryStrategy
from tests.data import documents, mixed_frame, table
from tests.strategies.all import ALL, name

X, y = table(200, n_classes=3)
NAMES = list("abcdef")
measures = pytest.mark.parametrize("measure", ["uncertainty", "margin", "entropy"])


@pytest.fixture(scope="module")
def peer():
    pytest.importorskip("modAL.batch")
    return pytest.importorskip("modAL")


def forest():
    return RandomForestClassifier(5, min_samples_leaf=3, random_state=0)


def taught(strategy=modal.uncertainty_sampling, estimator=None):
    estimator = GaussianNB() if estimator is None else estimator
    return ActiveLearner(estimator, strategy, X[:30], y[:30])


@measures
@pytest.mark.parametrize("estimator", [forest(), LogisticRegression()], ids=repr)
@pytest.mark.parametrize("holder", ["bare", "theirs", "ours", "committee"])
def test_functions_agree(peer, measure, estimator, holder):
    learner = peer.ActiveLearner(estimator, X_training=X[:30], y_training=y[:30])
    classifier = {
        "bare": estimator,
        "theirs": learner,
        "ours": ActiveLearner(estimator),
        "committee": peer.Committee([learner, learner]),
    }[holder]
    score, sample = f"classifier_{measure}", f"{measure}_sampling"
    expected = getattr(peer.uncertainty, score)(classifier, X)
    assert_allclose(getattr(modal, score)(classifier, X), expected, atol=1e-12)
    picks, metrics = getattr(modal, sample)(classifier, X, 7)
    _, wanted = getattr(peer.uncertainty, sample)(classifier, X, 7)
    best_first = np.sort(wanted)[:: 1 if measure == "margin" else -1]
    assert_allclose(metrics, best_first, atol=1e-12)
    assert_allclose(metrics, expected[picks], atol=1e-12)
    assert len(set(picks)) == 7


@measures
@pytest.mark.parametrize("model", [forest(), forest().fit(X, 0 * y)])
def test_functions_agree_short_of_two_classes(peer, measure, model):
    expected = getattr(peer.uncertainty, f"classifier_{measure}")(model, X)
    assert_array_equal(getattr(modal, f"classifier_{measure}")(model, X), expected)
    picks, metrics = getattr(modal, f"{measure}_sampling")(model, X, 9)
    assert len(set(picks)) == 9
    assert_array_equal(metrics, expected[:9])


def test_trees_go_through_the_kernel(peer, monkeypatch):
    model = forest().fit(X, y)
    monkeypatch.delattr(DecisionTreeClassifier, "predict_proba")
    for learner in (peer.ActiveLearner(model), ActiveLearner(model)):
        assert len(modal.margin_sampling(learner, X, 3)[0]) == 3


def test_a_subclass_keeps_its_own_probabilities():
    class Flat(ActiveLearner):
        def predict_proba(self, X, share=0.5):
            return np.tile([share, 1 - share], (len(X), 1))

    learner = Flat(forest(), X_training=X, y_training=y)
    assert_array_equal(modal.classifier_uncertainty(learner, X), 0.5)
    assert learner.query(X, share=0.25, return_metrics=True)[2] == [0.25]


def test_random_tie_break_follows_the_global_state():
    def pick(seed, **options):
        np.random.seed(seed)  # noqa: NPY002
        return modal.margin_sampling(forest(), X, 5, **options)[0].tolist()

    assert pick(0) == pick(1)
    assert pick(0, random_tie_break=True) == pick(0, random_tie_break=True)
    assert pick(0, random_tie_break=True) != pick(1, random_tie_break=True)


HOLDERS = {
    "array": np.asarray,
    "list": np.ndarray.tolist,
    "csr": sp.csr_matrix,
    "coo": sp.coo_array,
    "pandas": lambda rows: pd.DataFrame(rows, [7] * len(rows), NAMES),
    "polars": lambda rows: pl.DataFrame(rows, NAMES, orient="row"),
}


def loop(learner, hold, rows, labels, rounds=4):
    """Run modAL's usual loop, and return the rows taught by their first positions."""
    left, order = np.arange(len(labels)), []
    for _ in range(rounds):
        pool = hold(rows[left])
        picks, chosen = learner.query(pool, n_instances=6)
        assert type(chosen) is type(pool)
        learner.teach(chosen, labels[left[picks]])
        order.extend(left[picks])
        left = np.delete(left, picks)
    return order


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize(
    "strategy",
    [modal.margin_sampling, fastal.BootstrapLV(3), fastal.CoreSet()],
    ids=["margin", "lv", "core"],
)
def test_the_loop_is_the_same_in_any_container(strategy, hold):
    def run(hold):
        query = (
            strategy if callable(strategy) else QueryStrategy(strategy, random_state=0)
        )
        learner = ActiveLearner(fastal.PETClassifier(), query)
        return learner, loop(learner, hold, X, y)

    learner, order = run(hold)
    assert order == run(np.asarray)[1]
    assert_array_equal(learner.y_training, y[order])
    expected = fastal.PETClassifier().fit(X[order], y[order])
    assert_array_equal(learner.predict_proba(hold(X)), expected.predict_proba(X))
    assert_array_equal(learner.predict(hold(X)), expected.predict(X))
    assert learner.score(hold(X), y) == expected.score(X, y)


@pytest.mark.parametrize("hold", [np.ndarray.tolist, np.asarray, pd.Series])
@pytest.mark.parametrize("strategy", [modal.entropy_sampling, fastal.ACMS()])
def test_the_loop_on_text(hold, strategy):
    texts, labels = documents(80)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=100))
    learner = ActiveLearner(pipeline, strategy, texts[:1], labels[:1].tolist())
    order = loop(learner, hold, np.array(texts), labels)
    assert list(learner.X_training) == [texts[row] for row in [0, *order]]
    assert learner.score(texts, labels) > 0.8


def test_a_mixed_frame_keeps_its_types():
    frame, labels = mixed_frame(100)
    learner = ActiveLearner(fastal.PETClassifier(), fastal.BootstrapLV())
    order = loop(learner, lambda rows: frame.iloc[rows], np.arange(100), labels)
    pd.testing.assert_frame_equal(learner.X_training, frame.iloc[order])


@pytest.mark.parametrize("strategy", ALL, ids=name)
def test_every_strategy_in_both_learners(peer, strategy):
    query = QueryStrategy(strategy, random_state=0)
    picks, rows, metrics = taught(query).query(X[30:], 5, return_metrics=True)
    theirs = peer.ActiveLearner(GaussianNB(), query, X[:30], y[:30])
    assert_array_equal(theirs.query(X[30:], n_instances=5)[0], picks)
    assert_array_equal(rows, X[30:][picks])
    own = fastal.ActiveLearner(X, strategy, estimator=GaussianNB(), random_state=0)
    own.teach(range(30), y[:30])
    assert_allclose(metrics, own.scores()[30 + picks], atol=1e-9)


def test_a_fitted_estimator_serves_without_training_rows():
    model = forest().fit(X, y)
    query = QueryStrategy(fastal.UncertaintySampling("entropy"))
    for holder in (model, ActiveLearner(model)):
        assert_array_equal(
            query(holder, X, 5)[1], modal.entropy_sampling(model, X, 5)[1]
        )
    with pytest.raises(TypeError, match="needs the labelled rows"):
        QueryStrategy(fastal.BootstrapLV())(model, X)


def test_their_batch_strategy_runs_on_our_learner(peer):
    def picks(learner):
        pipeline = make_pipeline(StandardScaler(), GaussianNB())
        strategy = peer.batch.uncertainty_batch_sampling
        learner = learner(pipeline, strategy, X[:30], y[:30], on_transformed=True)
        return learner.query(X[30:], n_instances=4)[0]

    assert_array_equal(picks(ActiveLearner), picks(peer.ActiveLearner))


@pytest.mark.parametrize("answer", [np.array([4, 2]), [4, 2, 3], 4])
def test_a_strategy_that_returns_bare_positions_runs_once(answer):
    calls = []
    learner = taught(lambda _, pool: calls.append(1) or answer)
    with pytest.warns(UserWarning, match="no metrics"):
        picks, rows, metrics = learner.query(X, return_metrics=True)
    assert picks is answer
    assert metrics is None
    assert calls == [1]
    assert_array_equal(rows, X[answer])


def test_regression_with_a_strategy_of_ones_own():
    def widest(learner, pool):
        return [learner.predict(pool, return_std=True)[1].argmax()]

    learner = ActiveLearner(GaussianProcessRegressor(), widest, X[:1], [0.5])
    picks, rows = learner.query(X)
    learner.teach(rows, X[picks, 0])
    assert_allclose(learner.predict(rows), X[picks, 0])


def test_one_class_is_kept_until_there_are_two():
    model = LogisticRegression()
    learner = ActiveLearner(model)
    with pytest.raises(NotFittedError):
        learner.predict(X)
    learner.teach(X[:3], ["a"] * 3)
    assert learner.predict(X[:1]) == ["a"]
    learner.teach(X[3:4], ["bee"])
    assert learner.estimator is model
    assert_array_equal(learner.predict_proba(X), model.predict_proba(X))
    assert model.classes_.tolist() == ["a", "bee"]


def test_one_new_class_never_replaces_a_model():
    learner = taught(estimator=LogisticRegression(warm_start=True))
    with pytest.raises(ValueError, match="class"):
        learner.teach(X[:1], y[:1], only_new=True)


@pytest.mark.parametrize("strategy", [modal.margin_sampling, fastal.BootstrapLV(3)])
def test_documents_as_lists_of_words(strategy):
    pool = [["a", "b"], ["c"], ["a"], ["c", "d", "d"], ["b", "b"]]
    pipeline = make_pipeline(TfidfVectorizer(analyzer=list), LogisticRegression())
    learner, left = ActiveLearner(pipeline, strategy), list(pool)
    while left:
        (pick,), rows = learner.query(left)
        learner.teach(rows, ["c" in left.pop(pick)])
    assert sorted(learner.X_training) == sorted(pool)


class Spy(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        self.seen_ = X, y, sample_weight
        return super().fit(X, y, sample_weight)


def test_only_new_fit_and_bootstrap():
    learner = taught(estimator=Spy())
    learner.teach(X[30:40], y[30:40], only_new=True)
    assert (len(learner.estimator.seen_[0]), len(learner.X_training)) == (10, 30)
    assert learner.fit(X, y, bootstrap=True, sample_weight=np.arange(200)) is learner
    rows, labels, drawn = learner.estimator.seen_
    assert 100 < len(set(drawn)) < 150
    assert_array_equal(np.c_[rows, labels], np.c_[X, y][drawn])
    assert learner.X_training is X


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X[:2], y[:3], "differ in length"),
        (X[0], y[0], "one label for each row"),
        (X[:2, :3], y[:2], "one shape"),
        (X[:1], ["a"], "Use one type"),
        (X[:1] * np.nan, y[:1], "NaN"),
        (pd.DataFrame(X[:1], columns=list("uvwxyz")), y[:1], "same columns"),
    ],
)
def test_a_refused_teach_adds_nothing(rows, labels, message):
    frame = pd.DataFrame(X, columns=NAMES)
    learner = ActiveLearner(GaussianNB(), X_training=frame, y_training=y)
    before = learner.predict_proba(frame)
    with pytest.raises((TypeError, ValueError), match=message):
        learner.teach(rows, labels)
    assert learner.X_training is frame
    assert_array_equal(learner.predict_proba(frame), before)


def test_other_refusals():
    with pytest.raises(ValueError, match="n_instances is 3, but X has only 2"):
        taught().query(X[:2], n_instances=3)
    with pytest.raises(TypeError, match="query_strategy"):
        taught(fastal.BootstrapLV)
    with pytest.raises(TypeError, match="fastal strategy"):
        QueryStrategy(modal.margin_sampling)
    with pytest.raises(TypeError, match="predict_proba"):
        modal.margin_sampling(GaussianProcessRegressor(), X)
    with pytest.raises(ValueError, match="both"):
        ActiveLearner(GaussianNB(), X_training=X)


def test_a_new_process_resumes_and_imports_no_peer():
    learner = taught(fastal.BootstrapLV())
    script = """
import pickle, sys
import fastal, fastal.compat
learner, pool = pickle.load(sys.stdin.buffer)
print(learner.query(pool, 5)[0].tolist())
assert not {"modAL", "skactiveml", "small_text"} & set(sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps((learner, X)),
        stdout=subprocess.PIPE,
        check=True,
    )
    assert done.stdout.decode().strip() == str(learner.query(X, 5)[0].tolist())


def test_taught_rows_outlive_the_callers_buffers():
    learner, rows, labels = ActiveLearner(GaussianNB()), X[:20].copy(), y[:20].copy()
    learner.teach(rows, labels)
    rows[:], labels[:] = X[20:40], y[20:40]
    learner.teach(rows, labels)
    assert_array_equal(learner.X_training, X[:40])
    assert_array_equal(learner.y_training, y[:40])


def test_a_strategy_may_be_swapped_in():
    learner = taught().set_params(query_strategy=fastal.CoreSet())
    assert_array_equal(learner.query(X, 3)[0], taught(fastal.CoreSet()).query(X, 3)[0])
