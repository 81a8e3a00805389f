"""Boosted trees on the native scan, against each library's own predictions."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor, early_stopping
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as sk
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

import fastal
from fastal import compile_trees
from fastal._models import as_committee, as_model
from fastal._models._committee import Committee
from fastal._models._generic import GenericModel
from fastal._models._recoded import RecodedClassifier

RNG = np.random.default_rng(0)
N = 1200
X = RNG.normal(size=(N, 6))
X[:, 2] = RNG.integers(0, 9, N)
X[:, 3] = 1.7e9 + RNG.integers(0, 200, N)  # one or two values in float32
X[RNG.random(N) < 0.3, 4] = 0
SIGNAL = X[:, 0] + X[:, 1] * X[:, 4] + X[:, 2] % 3 + (X[:, 3] - 1.7e9) / 100
SIGNAL += X[:, 4] == 0
TARGETS = {
    2: (SIGNAL > 2) * 1,
    4: np.digitize(SIGNAL, [1, 2, 3]),
    0: np.exp(SIGNAL / 3),
}
GAPS = np.where(RNG.random(X.shape) < [0.1, 0, 0.1, 0, 0.1, 0], np.nan, X)
GAPS[(SIGNAL > 4) & (RNG.random(N) < 0.8), 5] = np.nan

HIST, GB = {"max_iter": 9, "random_state": 0}, {"n_estimators": 9, "random_state": 0}
LGB = {"n_estimators": 9, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}
XGB = {"n_estimators": 9, "n_jobs": 1}
CAT = {"iterations": 9, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
LIBRARIES = {
    "hist": (sk.HistGradientBoostingClassifier, sk.HistGradientBoostingRegressor, HIST),
    "gb": (sk.GradientBoostingClassifier, sk.GradientBoostingRegressor, GB),
    "lgb": (LGBMClassifier, LGBMRegressor, LGB),
    "xgb": (XGBClassifier, XGBRegressor, XGB),
    "cat": (CatBoostClassifier, CatBoostRegressor, CAT),
}
CODES = {"feature_types": list("qqcqqq"), "enable_categorical": True}
VARIANTS = [
    *[(library, task, {}) for library in LIBRARIES for task in TARGETS],
    ("hist", 2, {"categorical_features": [2]}),
    ("hist", 0, {"loss": "poisson", "max_leaf_nodes": 400, "min_samples_leaf": 1}),
    ("hist", 4, {"early_stopping": True, "tol": 0.2, "n_iter_no_change": 1}),
    ("gb", 2, {"loss": "exponential", "init": "zero"}),
    ("gb", 0, {"loss": "huber", "max_depth": 7}),
    ("lgb", 2, {"zero_as_missing": True, "sigmoid": 2}),
    ("lgb", 2, {"use_missing": False}),
    ("lgb", 2, {"categorical_column": [2]}),
    ("lgb", 2, {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}),
    ("lgb", 2, {"min_child_samples": N}),
    ("lgb", 4, {"objective": "multiclassova", "boosting_type": "dart"}),
    ("lgb", 0, {"reg_sqrt": True, "num_leaves": 200, "min_child_samples": 2}),
    ("lgb", 0, {"objective": "tweedie"}),
    ("xgb", 2, CODES),
    ("xgb", 2, {"missing": 0}),
    ("xgb", 2, {"booster": "dart", "rate_drop": 0.5}),
    ("xgb", 2, {"tree_method": "exact", "gamma": 3}),
    ("xgb", 4, {"objective": "multi:softmax", "num_parallel_tree": 2}),
    ("xgb", 0, {"objective": "count:poisson", "max_depth": 7}),
    ("xgb", 0, {"max_depth": 14, "reg_lambda": 0}),
    ("cat", 2, {"nan_mode": "Max", "depth": 9}),
    ("cat", 4, {"grow_policy": "Lossguide"}),
    ("cat", 4, {"loss_function": "MultiClassOneVsAll", "depth": 7}),
    ("cat", 0, {"loss_function": "Poisson", "grow_policy": "Depthwise"}),
]


def make(library, task=2, **options):
    classifier, regressor, quick = LIBRARIES[library]
    return (classifier if task else regressor)(**quick | options)


def rows_for(library):
    return X if library == "gb" else GAPS


def fitted(index):
    library, task, options = VARIANTS[index]
    return make(library, task, **options).fit(rows_for(library), TARGETS[task])


def assert_same(model, rows, compiled=None):
    compiled = compiled or compile_trees(model)
    method = "predict_proba" if len(compiled.classes_) else "predict"
    ours, theirs = getattr(compiled, method)(rows), getattr(model, method)(rows)
    assert repr(compiled).endswith("native boosted trees>"), compiled
    assert_allclose(ours, theirs, *[2e-6 if theirs.dtype == "f4" else 1e-13] * 2)
    return ours


def beside_thresholds(model, rows):
    """Rows whose values are a threshold, or a float32 or a float64 away from one."""
    rng, rows = np.random.default_rng(1), np.tile(rows, (3, 1))
    for tree in as_model(model)._boosters[0].trees:
        sets = tree.sets.items()
        cuts = np.concatenate([tree.threshold, *(cuts for _, cuts in sets)])
        nodes = [*range(len(tree.feature)), *(n for n, cuts in sets for _ in cuts)]
        # A node that XGBoost has pruned keeps its place, but has no column.
        kept = (np.abs(cuts) < 1e38) & (tree.feature[nodes] < rows.shape[1])
        columns = tree.feature[nodes][kept]
        for dtype, way in product(["f4", "f8"], [-1e3, 0, 1e3]):
            near = cuts[kept].astype(dtype)
            chosen = rng.integers(len(rows), size=len(near))
            rows[chosen, columns] = np.nextafter(near, near + way)
    return rows


@pytest.mark.filterwarnings("ignore:.*categorical_:UserWarning")
@pytest.mark.parametrize("index", range(len(VARIANTS)), ids=list(map(str, VARIANTS)))
def test_rows_go_the_librarys_way_at_and_beside_every_threshold(index):
    model, (library, task, _) = fitted(index), VARIANTS[index]
    compiled, rows = compile_trees(model), beside_thresholds(model, rows_for(library))
    if library != "gb":
        odd = [np.nan, -0.0, 1e-36, -1e-35, -0.5, -1, 2.5, 77, 1e30]
        rows[:200] = np.random.default_rng(2).choice(odd, (200, 6))
    if library in ("hist", "lgb", "cat"):
        rows[200:204, [0, 5]] = [[np.inf], [-np.inf], [1e38], [-1e38]]
    for dtype in "f8", "f4":
        assert_same(model, rows.astype(dtype), compiled)
    if task:
        assert_array_equal(compiled.predict(rows), np.ravel(model.predict(rows)))


@pytest.mark.parametrize("library", ["hist", "gb", "lgb"])
def test_doubles_have_the_librarys_own_bits(library):
    rows = rows_for(library)
    model = make(library, 0).fit(rows, TARGETS[0])
    assert_array_equal(compile_trees(model).predict(rows), model.predict(rows))


@pytest.mark.parametrize("library", LIBRARIES)
def test_any_layout_and_container_gives_the_librarys_answer(library):
    rows = rows_for(library)
    model = make(library, 4).fit(rows, TARGETS[4])
    compiled = pickle.loads(pickle.dumps(compile_trees(model, n_jobs=2)))
    expected = assert_same(model, rows, compiled)
    for same in (
        np.asfortranarray(rows),
        np.repeat(rows, 2, axis=1)[:, ::2],
        rows.astype(">f8"),
        rows.astype(object),
        rows.tolist(),
        np.ma.array(np.nan_to_num(rows), mask=np.isnan(rows)),
        pd.DataFrame(rows).astype({3: "int64", 2: "Float64"}),
        pl.DataFrame(rows),
    ):
        assert_array_equal(compiled.predict_proba(same), expected)
    assert_array_equal(compiled.predict_proba(rows[7:8]), expected[7:8])
    assert_array_equal(compiled.predict_proba(np.tile(rows, (40, 1)))[-N:], expected)
    assert compiled.predict_proba(rows[:0]).shape == (0, 4)
    assert_same(model, X.astype(np.int64), compiled)
    if library != "hist":
        for form in sp.csr_matrix, sp.csc_matrix:
            assert_same(model, form(rows), compiled)


def mixed_frame():
    towns = np.array(["Ayr", "Bath", "Cork", "Derry", "Ely", "Fife", "G", "H", "I"])
    frame = pd.DataFrame({"a": GAPS[:, 0], "when": X[:, 3].astype(np.int64)})
    frame["town"] = pd.Categorical(towns[X[:, 2].astype(int)], towns[::-1])
    frame.loc[np.isnan(GAPS[:, 2]), "town"] = np.nan
    frame["size"] = pd.Categorical(10 * np.sign(X[:, 4]).astype(int), ordered=True)
    return frame.assign(flag=X[:, 1] > 0)


@pytest.mark.parametrize("library", ["hist", "lgb", "xgb"])
@pytest.mark.parametrize("task", TARGETS)
def test_a_frames_categories_are_matched_by_name(library, task):
    frame = mixed_frame()
    options = {"enable_categorical": True} if library == "xgb" else {}
    model = make(library, task, **options).fit(frame, TARGETS[task])
    expected = assert_same(model, frame)
    towns = sorted(frame["town"].cat.categories)
    other = frame.assign(town=frame["town"].cat.reorder_categories(towns))
    assert_array_equal(assert_same(model, other), expected)
    unseen = frame.assign(town=frame["town"].cat.rename_categories({"Ayr": "York"}))
    if library == "xgb":
        with pytest.raises(ValueError, match="York"):
            compile_trees(model).predict(unseen)
    else:
        assert_same(model, unseen)


@pytest.mark.parametrize("kind", ["str", "object", "polars", "array"])
def test_hist_gradient_boosting_takes_text(kind):
    frame = mixed_frame()[["a", "town"]]
    towns = [None if town != town else town for town in frame["town"]]
    rows = {
        "str": lambda: frame.astype({"town": "str"}),
        "object": lambda: frame.assign(town=pd.Series(towns, dtype=object)),
        "polars": lambda: pl.DataFrame({"a": frame["a"].to_numpy(), "town": towns}),
        "array": lambda: frame.to_numpy(object),
    }[kind]()
    assert_same(make("hist", categorical_features=[1]).fit(rows, TARGETS[2]), rows)


def test_trees_after_the_best_iteration_are_left_out():
    held = [(X[:100], RNG.permutation(TARGETS[4][:100]))]
    stop = early_stopping(2, verbose=False)
    light = make("lgb", 4)
    light.fit(X, TARGETS[4], eval_X=held[0][0], eval_y=held[0][1], callbacks=[stop])
    extreme = make("xgb", 4, early_stopping_rounds=2)
    extreme.fit(X, TARGETS[4], eval_set=held, verbose=False)
    cat = make("cat", 4).fit(X, TARGETS[4], eval_set=held)
    for model in light, extreme, cat:
        assert_same(model, X)
        assert len(as_model(model)._boosters[0].trees) < 4 * 9
    assert_same(XGBRFClassifier(**XGB).fit(X, TARGETS[2]), X)


class Own(LGBMClassifier):
    def predict_proba(self, X, **options):
        return super().predict_proba(X, **options)[:, ::-1]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make("lgb", 0, linear_tree=True), "leaves are linear models"),
        (make("xgb", 0, booster="gblinear"), "is a linear model"),
        (make("xgb", 4, multi_strategy="multi_output_tree"), "leaves are vectors"),
        (make("gb", 0, init=LinearRegression()), "init is not a constant"),
        (make("cat", 0, cat_features=["c"]), "hashes its categories"),
        (Own(**LGB), "its own way to predict"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_models_predict_for_themselves_and_say_why(model, reason):
    rows = pd.DataFrame({"a": X[:, 0], "c": X[:, 2].astype(int)})
    compiled = compile_trees(model.fit(rows, TARGETS[4]))
    assert "not native" in repr(compiled)
    assert reason in repr(compiled)
    assert_array_equal(compiled.predict(rows), model.predict(rows))


def test_a_model_that_was_misread_is_found_out(monkeypatch):
    model = make("hist").fit(X, TARGETS[2])
    raw = type(model)._raw_predict
    monkeypatch.setattr(type(model), "_raw_predict", lambda *a: raw(*a) + 1e-6)
    assert "answers differ" in repr(compile_trees(model))
    del model._predictors
    assert "could not be read" in repr(compile_trees(model))


def test_unusual_rows_are_left_to_the_library():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    model = make("cat").fit(frame, TARGETS[2])
    compiled = compile_trees(model)
    reordered = compiled.predict_proba(frame[list("fedcba")])
    assert_array_equal(reordered, model.predict_proba(frame))
    assert "their columns have other names" in repr(compiled)
    compiled = compile_trees(make("gb").fit(X, TARGETS[2]))
    for rows, message in [(GAPS, "NaN"), (X * 1e99, "infinity"), (X[:, :5], "5 feat")]:
        with pytest.raises(ValueError, match=message):
            compiled.predict_proba(rows)


def test_a_pipeline_keeps_the_kernel_and_refitting_changes_nothing(monkeypatch):
    model = make_pipeline(StandardScaler(), make("hist")).fit(X, TARGETS[2])
    compiled, expected = compile_trees(model), model.predict_proba(X)
    model.fit(X, 1 - TARGETS[2])
    monkeypatch.delattr(sk.HistGradientBoostingClassifier, "predict_proba")
    assert_array_equal(compiled.predict_proba(X), expected)
    assert "transformers, then 9 native boosted trees" in repr(compiled)


@pytest.mark.parametrize("library", ["hist", "lgb", "xgb", "cat"])
@pytest.mark.parametrize("task", [4, 0])
def test_a_committee_is_scored_in_one_pass(library, task):
    rows = pd.DataFrame(GAPS) if library == "cat" else mixed_frame()
    options = {"enable_categorical": True} if library == "xgb" else {}
    y = np.array(list("wxyz"))[TARGETS[4]] if task else TARGETS[0]
    # Each member misses a town, and the first a class.
    samples = [(X[:, 2] != i) & (TARGETS[4] + i > 0) for i in range(3)]
    members = [make(library, task, **options) for _ in samples]
    members = list(map(RecodedClassifier, members)) if task else members
    members = [m.fit(rows[s], y[s]) for m, s in zip(members, samples, strict=True)]
    committee = as_committee(members)
    assert committee.route.endswith("of 3 members, in one pass")
    oracle = Committee(list(map(GenericModel, members)), committee.classes)
    classifying = "proba", "margin", "local_variance", "kl", "vote_entropy"
    for measure in classifying if task else ("mean", "variance"):
        expected = oracle.reduce(rows, measure)
        slack = 1e-5 if library == "xgb" else 1e-12
        assert_allclose(committee.reduce(rows, measure), expected, slack, slack)
    agreeing = as_committee(members[:1] * 3)
    assert not agreeing.reduce(rows, "local_variance" if task else "variance").any()


def test_a_lightgbm_margin_loop_on_adult_picks_lightgbms_own_rows(data_dir):
    frame = pd.read_csv(data_dir / "tabular" / "adult.csv.gz")
    y, frame = frame["target"].to_numpy(), frame.drop(columns=["class", "target"])
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("str"), "category"))
    original = np.arange(2_000_000) % len(frame)
    pool = frame.take(original).reset_index(drop=True)
    model = LGBMClassifier(**LGB | {"n_estimators": 30})
    strategy = fastal.UncertaintySampling("margin")
    learner = fastal.ActiveLearner(pool, strategy, estimator=model, random_state=0)
    learner.teach(np.arange(500), y[:500])
    is_open = np.arange(len(pool)) >= 500
    for _ in range(20):
        rows = learner.query(100)
        assert "native boosted trees" in repr(compile_trees(learner.model))
        gaps = np.ptp(learner.model.predict_proba(frame), axis=1)[original]
        least = np.partition(gaps[is_open], 100)[:100]
        assert is_open[rows].all()
        assert_array_equal(np.sort(gaps[rows]), np.sort(least))
        is_open[rows] = False
        learner.teach(rows, y[original[rows]])
