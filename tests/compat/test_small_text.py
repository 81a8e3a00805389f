"""The adapter inside small-text's own learner."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

small_text = pytest.importorskip("small_text")

import fastal  # noqa: E402
from fastal.compat.small_text import QueryStrategy  # noqa: E402
from tests.data import documents  # noqa: E402
from tests.strategies.all import ALL, name  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:small_text")

texts, words = documents(120)
X, y = TfidfVectorizer().fit_transform(texts), (words == "spam").astype(int)
DATASET = small_text.SklearnDataset(X, y, target_labels=np.arange(2))


def started(strategy, model=None, ignored=None):
    model = LogisticRegression() if model is None else model
    if isinstance(strategy, fastal._strategies.Strategy):
        strategy = QueryStrategy(strategy, random_state=0)
    factory = small_text.SklearnClassifierFactory(model, 2)
    learner = small_text.PoolBasedActiveLearner(factory, strategy, DATASET)
    return initialized(learner, ignored)


def initialized(learner, ignored=None):
    if hasattr(learner, "initialize_data"):  # before small-text 2
        learner.initialize_data(np.arange(30), learner.dataset.y[:30], ignored)
        return learner
    learner.initialize(np.arange(30))
    if ignored is not None:
        learner.indices_ignored = ignored
    return learner


@pytest.mark.parametrize(
    "strategy",
    [fastal.UncertaintySampling(), fastal.BootstrapLV(3), fastal.Auto()],
    ids=name,
)
def test_tags_choose_as_in_our_learner(strategy):
    tags = sp.csr_matrix(np.column_stack([y, 1 - y, np.arange(120) % 3 == 0]))
    dataset = small_text.SklearnDataset(X, tags, target_labels=np.arange(3))
    model = LogisticRegression()
    factory = small_text.SklearnClassifierFactory(model, 3, {"multi_label": True})
    adapter = QueryStrategy(strategy, random_state=0)
    learner = initialized(small_text.PoolBasedActiveLearner(factory, adapter, dataset))
    options = {"estimator": model, "task": "multilabel", "random_state": 0}
    own = fastal.ActiveLearner(X, strategy, **options)
    own.teach(range(30), tags[:30])
    assert_array_equal(learner.query(5), own.query(5))


@pytest.mark.parametrize("strategy", ALL, ids=name)
def test_it_chooses_as_our_learner_does(strategy):
    ignored = np.arange(30, 40)
    learner = started(strategy, ignored=ignored)
    own = fastal.ActiveLearner(
        X, strategy, estimator=LogisticRegression(), random_state=0
    )
    own.teach(range(30), y[:30])
    own.skip(ignored)
    for _ in range(2):
        rows = learner.query(5)
        assert_array_equal(rows, own.query(5))
        learner.update(y[rows])
        own.teach(rows, y[rows])


@pytest.mark.parametrize(
    ("measure", "theirs"),
    [
        ("margin", "BreakingTies"),
        ("least_confident", "LeastConfidence"),
        ("entropy", "PredictionEntropy"),
    ],
)
def test_uncertainty_picks_what_theirs_does(measure, theirs):
    def picks(strategy):
        model = small_text.ConfidenceEnhancedLinearSVC({"dual": False})
        return set(started(strategy, model).query(9))

    assert picks(fastal.UncertaintySampling(measure)) == picks(
        getattr(small_text, theirs)()
    )


def test_caches_follow_labels_rows_and_parameters():
    adapter = QueryStrategy(fastal.ACMS(), random_state=0)
    learner = started(adapter)

    def check(**options):
        rows = learner.query(5, **options)
        learner._query_strategy = QueryStrategy(adapter.strategy, random_state=0)
        assert_array_equal(learner.query(5, **options), rows)
        learner._query_strategy = adapter

    check()
    learner.y = 1 - learner.y
    learner.remove_label_at(3)
    check()
    adapter.strategy.set_params(max_k=1, metric="euclidean")
    check()
    check(representation=X[::-1].toarray())


def test_a_saved_learner_resumes(tmp_path):
    learner = started(QueryStrategy(fastal.ACMS()))
    rows = learner.query(5)
    # small-text 2 saves into a folder.
    file = tmp_path / "learner" if hasattr(learner, "initialize_data") else tmp_path
    learner.save(file)
    assert_array_equal(type(learner).load(file).query(5), rows)


class Opaque(small_text.SklearnClassifier):
    """Stands for a classifier that only takes datasets, as the neural ones do."""

    def predict_proba(self, data_set):
        return self.model.predict_proba(data_set.x)


def test_other_classifiers():
    plain = started(fastal.RandomSampling()).classifier

    def ask(strategy, clf, dataset=DATASET):
        adapter = QueryStrategy(strategy, random_state=0)
        return adapter.query(clf, dataset, np.arange(30, 120), np.arange(30), y[:30])

    opaque = Opaque(plain.model, 2)
    for strategy in (
        fastal.UncertaintySampling(),
        fastal.WeightedUncertaintySampling(),
        fastal.RandomSampling(),
    ):
        assert_array_equal(ask(strategy, opaque), ask(strategy, plain))
    assert_array_equal(ask(fastal.ACMS(), opaque, X), ask(fastal.ACMS(), plain))
    with pytest.raises(TypeError, match="needs a scikit-learn model"):
        ask(fastal.BootstrapLV(), opaque)
    with pytest.raises(TypeError, match="representation"):
        ask(fastal.CoreSet(), opaque, texts)


def test_auto_draws_by_another_classifiers_doubt_or_fits_on_embeddings():
    opaque = Opaque(LogisticRegression(C=100).fit(X[:30], y[:30]), 2)
    ask = QueryStrategy(fastal.Auto(), random_state=0).query
    labels = np.arange(30, 120), np.arange(30), y[:30]
    margins = abs(np.diff(opaque.predict_proba(DATASET)))[:, 0]
    assert margins[ask(opaque, DATASET, *labels)].mean() < margins[30:].mean()
    own = fastal.ActiveLearner(X, fastal.Auto(), random_state=0)
    own.teach(range(30), y[:30])
    assert_array_equal(ask(opaque, X, *labels), own.query(10))


def test_refusals():
    learner = started(fastal.BootstrapLV())
    with pytest.raises(small_text.PoolExhaustedException, match="only 90"):
        learner.query(91)
    ask, clf = learner.query_strategy.query, learner.classifier
    with pytest.raises(small_text.EmptyPoolException):
        ask(clf, DATASET, [], np.arange(120), y)
    with pytest.raises(ValueError, match="twice"):
        ask(clf, DATASET, [5], [0, 0], [0, 1], 1)
    with pytest.raises(ValueError, match="differ in length"):
        ask(clf, DATASET, [5], [0, 1], y, 1)
