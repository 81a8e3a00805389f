import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification

from fastal import ActiveLearner
from fastal._models._auto._blend import by_order


def gap(learner, X, y):
    """Return confidence less accuracy, on the rows that are left."""
    rest = np.delete(np.arange(len(y)), learner.labeled_rows)
    proba = learner.predict_proba(X[rest])
    return proba.max(axis=1).mean() - np.mean(proba.argmax(axis=1) == y[rest])


@pytest.mark.parametrize("n_classes", [2, 5])
def test_early_rows_count_most_and_add_no_evidence(n_classes):
    codes = np.arange(400) % n_classes
    weights = by_order(codes, np.ones(400))
    assert (np.diff(weights[codes == 0]) < 0).all()
    assert_allclose(weights.sum(), np.square(weights).sum())
    assert weights.sum() < 400


@pytest.mark.parametrize(("n_classes", "most"), [(2, 1.0001), (4, 1.45)])
def test_labels_taught_class_by_class_keep_their_shares(n_classes, most):
    codes = np.arange(n_classes).repeat(100)
    mass = np.random.default_rng(0).uniform(0.5, 1.5, len(codes))
    means = np.bincount(codes, mass * by_order(codes, mass)) / np.bincount(codes, mass)
    assert means.max() / means.min() < most


def test_a_table_taught_class_by_class_is_calibrated():
    X, y = make_classification(
        3000, 10, n_informative=5, n_classes=3, flip_y=0.2, random_state=0
    )
    gaps = []
    for seed in range(4):
        rows = np.random.default_rng(seed).permutation(len(y))[:300]
        rows = rows[y[rows].argsort(kind="stable")]
        learner = ActiveLearner(X, random_state=seed)
        learner.teach(rows, y[rows])
        gaps.append(gap(learner, X, y))
    assert abs(np.mean(gaps)) < 0.03


def test_rows_along_the_boundary_do_not_blur_the_kernel():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 6))
    signal = np.sin(2 * X[:, 0] + X[:, 1]) + X[:, 2] * X[:, 3]
    y = signal + 0.15 * rng.normal(size=len(X)) > 0
    close = 400 + abs(signal[400:]).argsort()[:1200]
    errors = []
    for rows in np.arange(400), np.append(np.arange(400), close):
        learner = ActiveLearner(X, random_state=0)
        learner.teach(rows, y[rows])
        errors.append(np.mean(learner.predict(X) != y))
    assert errors[1] < 1.2 * errors[0]
