"""Estimators from other libraries, with the habits that have broken other learners."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import fastal
from fastal import ActiveLearner, BootstrapLV, UncertaintySampling

X, CODES = make_blobs(240, 4, centers=3, cluster_std=1.5, random_state=0)
SPELLINGS = {
    "words": ["no", "yes", "maybe"],
    "numerals": ["10", "9", "1"],
    "gaps": [7, -3, 20],
    "booleans": [True, False, False],
}


def xgboost(**options):
    library = pytest.importorskip("xgboost")
    return library.XGBClassifier(n_estimators=3, n_jobs=1, **options)


def lightgbm(**options):
    options = {"min_child_samples": 2, "verbose": -1, "n_jobs": 1} | options
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=8, **options)


def catboost(**options):
    options |= {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return pytest.importorskip("catboost").CatBoostClassifier(5, depth=3, **options)


def piped():
    return make_pipeline(StandardScaler(), xgboost())


def searched():
    return GridSearchCV(xgboost(), {"max_depth": [2]}, cv=2)


@pytest.mark.parametrize("make", [xgboost, lightgbm, catboost, piped, searched])
@pytest.mark.parametrize("spelling", SPELLINGS.values(), ids=SPELLINGS)
def test_labels_come_back_as_taught(make, spelling):
    y = np.array(spelling)[CODES]
    learner = ActiveLearner(X, BootstrapLV(2), estimator=make(), random_state=0)
    learner.teach(range(90), y[:90])
    assert len(learner.query(5)) == 5
    predicted, proba = learner.predict(X), learner.predict_proba(X)
    assert (predicted.shape, predicted.dtype.kind) == (y.shape, y.dtype.kind)
    assert (predicted == y).mean() > 0.75
    assert np.array(learner.model.classes_).tolist() == sorted(set(spelling))
    assert_array_equal(np.unique(y)[proba.argmax(axis=1)], predicted)


@pytest.mark.parametrize(
    "make",
    [
        xgboost,
        catboost,
        lambda: lightgbm(class_weight={1: 10}),
        lambda: LogisticRegression(class_weight={1: 10}),
        lambda: RandomForestClassifier(2, class_weight={1: 10}),
        lambda: make_pipeline(
            StandardScaler(), LogisticRegression(class_weight={1: 9})
        ),
    ],
)
@pytest.mark.parametrize("strategy", [BootstrapLV(6), fastal.QueryByCommittee(6)])
def test_what_fits_all_labels_serves_in_a_committee(make, strategy):
    # A third of the resamples lose class 1.
    rows = [*np.flatnonzero(CODES != 1)[:30], np.flatnonzero(CODES == 1)[0]]
    learner = ActiveLearner(X, strategy, estimator=make(), random_state=0)
    learner.teach(rows, CODES[rows])
    scores = np.delete(learner.scores(), rows)
    assert np.isfinite(scores).all()
    assert scores.std() > 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: LogisticRegression(class_weight={1: 10}),
        lambda: LogisticRegression(class_weight={0: 2, 1: 10}),
        lambda: HistGradientBoostingClassifier(max_iter=3, class_weight={1: 10}),
        lambda: catboost(class_weights={0: 1, 1: 10, 2: 1}),
        lambda: xgboost(objective="multi:softprob", num_class=3),
    ],
)
def test_a_setting_for_a_class_that_has_no_label_yet(make):
    learner = ActiveLearner(X, BootstrapLV(2), estimator=make(), random_state=0)
    rows = np.flatnonzero(CODES != 1)[:80]
    learner.teach(rows, CODES[rows])
    assert len(learner.query(5)) == 5
    assert learner.predict_proba(X).shape == (len(X), 2)
    assert (learner.predict(X[rows]) == CODES[rows]).mean() > 0.75


def test_catboost_is_scored_by_row():
    arms = {"random": fastal.RandomSampling()}
    options = {"n_phases": 2, "n_repeats": 1, "random_state": 0}
    result = fastal.simulate(
        X, CODES, arms, estimator=catboost(), metrics=["accuracy"], **options
    )
    assert result.curves["random"]["accuracy"][0, -1] > 0.75


@pytest.mark.parametrize("strategy", [BootstrapLV(2), UncertaintySampling()])
def test_catboost_keeps_its_categories(strategy):
    frame = pd.DataFrame({"town": np.array(["a", "b", "c"])[CODES], "x": X[:, 0]})
    estimator = catboost(cat_features=["town"])
    learner = ActiveLearner(frame, strategy, estimator=estimator, random_state=0)
    learner.teach(range(60), CODES[:60])
    assert len(learner.query(5)) == 5
    assert (learner.predict(frame) == CODES).mean() > 0.9
    assert not estimator.is_fitted()


class Network(ClassifierMixin, BaseEstimator):
    """Has skorch's habits: it takes only outputs' numbers, and answers for all four."""

    def fit(self, X, y):
        self.classes_, self.centres_ = np.unique(y), np.full((4, X.shape[1]), 9.0)
        for label in self.classes_:
            self.centres_[label] = X[y == label].mean(axis=0)
        return self

    def predict_proba(self, X):
        return softmax(-cdist(X, self.centres_), axis=1)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def skorch_network():
    # modAL holds skorch to a version that current setuptools cannot import.
    torch, skorch = pytest.importorskip("torch"), pytest.importorskip("skorch")
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Softmax(-1))
    return skorch.NeuralNetClassifier(
        module, max_epochs=15, lr=0.1, train_split=None, verbose=0
    )


@pytest.mark.parametrize("make", [Network, skorch_network])
@pytest.mark.parametrize("taught", [[0, 1, 2], [0, 1, 3], [3, 1, 2], ["a", "b", "c"]])
@pytest.mark.parametrize("strategy", [BootstrapLV(2), UncertaintySampling()])
def test_a_network_with_an_output_that_has_no_label_yet(make, taught, strategy):
    pool, y = X.astype("f4"), np.array(taught)[CODES]
    learner = ActiveLearner(pool, strategy, estimator=make(), random_state=0)
    learner.teach(range(60), y[:60])
    assert len(learner.query(5)) == 5
    assert (learner.predict(pool) == y).mean() > 0.75
    assert_allclose(learner.predict_proba(pool).sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "estimator", [LinearSVC(), SVC(), make_pipeline(StandardScaler(), LinearSVC())]
)
def test_margin_and_relevance_use_a_decision_function(estimator, n_classes):
    y = CODES % n_classes
    learner = ActiveLearner(X, UncertaintySampling("margin"), estimator=estimator)
    learner.teach(range(60), y[:60])
    scores = learner.model.decision_function(X[60:])
    gaps = abs(scores) if n_classes == 2 else np.diff(np.sort(scores))[:, -1]
    assert_array_equal(learner.query(9), 60 + gaps.argsort()[:9])
    learner.strategy = fastal.RelevanceSampling(1)
    likeliest = (-scores if n_classes == 2 else -scores[:, 1]).argsort()
    assert_array_equal(learner.query(9), 60 + likeliest[:9])


@pytest.mark.parametrize("strategy", [BootstrapLV(), UncertaintySampling("entropy")])
def test_missing_probabilities_are_named_before_any_label(strategy):
    with pytest.raises(TypeError, match=r"predict_proba.*CalibratedClassifierCV"):
        ActiveLearner(X, strategy, estimator=LinearSVC())


@pytest.mark.parametrize("search", [GridSearchCV, RandomizedSearchCV])
@pytest.mark.filterwarnings("ignore:The total space")
def test_distances_find_the_pipeline_inside_a_search(search):
    texts = [
        f"{'goal match' if i % 2 else 'vote law'} w{i % 17} v{i}" for i in range(80)
    ]
    inner = make_pipeline(TfidfVectorizer(), LogisticRegression())
    strategy, batches = fastal.DiverseBatch(UncertaintySampling()), []
    for estimator in inner, search(inner, {"logisticregression__C": [1.0]}, cv=2):
        learner = ActiveLearner(texts, strategy, estimator=estimator, random_state=0)
        learner.teach(range(20), np.arange(20) % 2)
        batches.append(learner.query(4))
    assert_array_equal(*batches)


@pytest.mark.parametrize(
    "make", [LogisticRegression, xgboost, lightgbm, catboost, piped]
)
def test_a_fit_that_would_be_dropped_is_reported(make):
    model = make().fit(X, CODES)
    with pytest.warns(UserWarning, match="FrozenEstimator"):
        ActiveLearner(X, UncertaintySampling(), estimator=model).query(3)
    frozen = ActiveLearner(X, UncertaintySampling(), estimator=FrozenEstimator(model))
    assert_allclose(frozen.predict_proba(X), model.predict_proba(X), atol=1e-6)


def test_a_fitted_estimator_starts_afresh_even_if_it_cannot_be_cloned():
    frame = pd.DataFrame({"town": np.array(["a", "b", "c"])[CODES], "x": X[:, 0]})
    model = catboost(cat_features=["town"]).fit(frame, CODES)
    learner = ActiveLearner(frame, BootstrapLV(2), estimator=model, random_state=0)
    learner.teach(range(60), np.array(["p", "q", "q"])[CODES[:60]])
    assert len(learner.query(5)) == 5
    assert set(learner.predict(frame)) == {"p", "q"}


@pytest.mark.parametrize("strategy", [BootstrapLV(3), UncertaintySampling()])
def test_a_constant_model_is_reported_once(strategy):
    learner = ActiveLearner(X, strategy, estimator=lightgbm(min_child_samples=20))
    learner.teach(range(30), CODES[:30])
    with pytest.warns(UserWarning, match="LGBMClassifier is constant") as caught:
        learner.run(CODES.take, budget=4, batch_size=2)
    assert len(caught) == 1


def test_xgboost_on_ten_text_classes_saved_between_rounds(data_dir, tmp_path):
    frame = pd.read_csv(data_dir / "tabular" / "yeast.csv.gz")
    pool, y = frame.drop(columns=["class", "target"]), frame["class"].to_numpy()
    assert len(set(y)) == 10
    path, estimator = tmp_path / "run.json", xgboost()
    ActiveLearner(pool, BootstrapLV(4), estimator=estimator, random_state=0).save(path)
    for _ in range(20):
        learner = ActiveLearner.load(path, pool, estimator=estimator)
        learner.teach(rows := learner.query(20), y[rows])
        learner.save(path)
    assert_array_equal(learner.labels, y[learner.labeled_rows])
    assert len(learner.labels) == 400
    assert (learner.predict(pool) == y).mean() > 0.5


def test_a_frozen_model_must_share_the_declared_classes():
    frozen = FrozenEstimator(LogisticRegression().fit(X, CODES))
    with pytest.raises(ValueError, match=r"knows the classes \[0, 1, 2\]"):
        ActiveLearner(X, UncertaintySampling(), estimator=frozen, classes=["a", "b"])
