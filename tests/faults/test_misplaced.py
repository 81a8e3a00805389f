"""Labels that would land on other rows than they were given for."""

import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fastal
from fastal import ActiveLearner
from tests.data import documents, table

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")

X, y = table(200)
FRAME, TRUTH = pd.DataFrame(X, columns=list("abcdef")), pd.Series(y)
SHUFFLED = FRAME.sample(frac=1, random_state=0)
ITS_TRUTH = TRUTH[SHUFFLED.index]
ROWS = np.array([7, 2, 150, 33])


def learner_of(pool, **options):
    return ActiveLearner(pool, fastal.BootstrapLV(), random_state=0, **options)


@pytest.mark.parametrize("pool", [SHUFFLED, SHUFFLED[:180], FRAME[FRAME.a > -2]])
def test_labels_looked_up_by_index_are_refused(pool):
    learner = learner_of(pool)
    with pytest.raises(ValueError, match=r"\.iloc"):
        learner.teach(ROWS, TRUTH[ROWS])
    with pytest.raises(ValueError, match=r"\.iloc"):
        learner.run(lambda rows: TRUTH.loc[rows], budget=20, batch_size=20)
    assert not len(learner.labels)


@pytest.mark.parametrize(
    "index", [SHUFFLED.index, SHUFFLED.index + 1000, "id" + SHUFFLED.index.astype(str)]
)
def test_an_index_in_place_of_positions_is_refused(index):
    learner = learner_of(SHUFFLED.set_axis(index))
    batch = learner.take(ROWS)
    for call in (
        lambda rows: learner.teach(rows, [0, 1, 0, 1]),
        lambda rows: learner.query(exclude=rows),
        learner.skip,
        learner.forget,
    ):
        with pytest.raises(ValueError, match="get_indexer"):
            call(batch.index)


def test_labels_of_other_rows_are_refused():
    with pytest.raises(ValueError, match="label for row 7 has the index"):
        learner_of(SHUFFLED).teach(ROWS, ITS_TRUTH.iloc[ROWS + 1])


@pytest.mark.parametrize("hold", [pd.Series, pd.DataFrame])
@pytest.mark.parametrize(
    ("pool", "labels"),
    [
        (SHUFFLED, TRUTH),
        (FRAME, ITS_TRUTH),
        (SHUFFLED.rename("id{}".format), TRUTH.rename("id{}".format)),
    ],
)
def test_labels_in_another_order_are_aligned(pool, labels, hold):
    expected = labels[pool.index].to_numpy()
    assert_array_equal(learner_of(pool, y=hold(labels)).labels, expected)


def test_a_batchs_labels_in_another_order():
    learner = learner_of(SHUFFLED)
    learner.teach(ROWS, ITS_TRUTH.iloc[ROWS[::-1]])
    assert_array_equal(learner.labels, ITS_TRUTH.iloc[ROWS])
    with pytest.raises(ValueError, match="another order"):
        learner_of(FRAME).teach(ROWS, TRUTH.iloc[ROWS[::-1]])


@pytest.mark.parametrize(
    ("pool", "labels"),
    [
        (SHUFFLED, ITS_TRUTH),
        (SHUFFLED.to_numpy(), ITS_TRUTH),
        (SHUFFLED.reset_index(drop=True), ITS_TRUTH),
        (SHUFFLED.rename("id{}".format), ITS_TRUTH.reset_index(drop=True)),
        (pd.concat([FRAME[:100], FRAME[100:].reset_index(drop=True)]), TRUTH),
    ],
)
def test_labels_by_position_pass(pool, labels):
    learner = learner_of(pool)
    learner.teach(ROWS, labels.iloc[ROWS])
    learner.teach(ROWS + 1, pd.Series(labels.to_numpy()[ROWS + 1]))
    learner.run(
        lambda rows: pd.Series(labels.to_numpy()[rows]), budget=200, batch_size=200
    )
    assert_array_equal(learner.labels, labels.to_numpy()[learner.labeled_rows])


@pytest.mark.parametrize(
    "labels", [ITS_TRUTH, SHUFFLED.a * 10, ITS_TRUTH.map("c{}".format)]
)
@pytest.mark.parametrize("reset", ["pool", "labels"])
def test_an_index_that_was_reset_on_one_side_is_not_gone_by(reset, labels):
    pool = SHUFFLED.reset_index(drop=True) if reset == "pool" else SHUFFLED
    labels = labels.reset_index(drop=True) if reset == "labels" else labels
    with pytest.raises(ValueError, match=r"probably reset.*to_numpy"):
        learner_of(pool, y=labels)


@pytest.mark.parametrize("pool", [FRAME, SHUFFLED, X])
@pytest.mark.parametrize("n", [20, 200])
def test_the_columns_of_a_table_of_answers_stay_paired(pool, n):
    rows = np.random.default_rng(0).permutation(n)
    answers = pd.DataFrame({"row": rows, "label": y[rows]}).sort_values("label")
    learner = learner_of(pool)
    for _, part in answers.groupby(answers.row % 2):
        learner.teach(part.row, part.label)
    learner.teach(answers.row, answers.label)
    assert_array_equal(learner.labels, y[learner.labeled_rows])


def test_the_labels_of_another_part_of_the_table_are_refused():
    with pytest.raises(ValueError, match="has the index"):
        learner_of(SHUFFLED[:100], y=ITS_TRUTH[100:])


def test_beside_an_array_a_shuffled_index_is_ambiguous():
    with pytest.raises(ValueError, match=r"sort_index.*to_numpy"):
        learner_of(X, y=ITS_TRUTH)


def test_dask_sorts_a_shuffled_frame(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    learner = learner_of(pool := dd.from_pandas(SHUFFLED, 3))
    with pytest.raises(ValueError, match=r"from_pandas sorts.*learner\.take"):
        learner.teach(ROWS, ITS_TRUTH.iloc[ROWS])
    with pytest.raises(ValueError, match="from_pandas sorts"):
        learner_of(pool, y=ITS_TRUTH)
    learner.teach(ROWS, TRUTH[learner.take(ROWS).index])
    assert_array_equal(learner.labels, y[ROWS])
    unsorted = learner_of(dd.from_pandas(SHUFFLED, 3, sort=False))
    unsorted.teach(ROWS, ITS_TRUTH.iloc[ROWS])
    for part in range(2):
        FRAME[100 * part :][:100].to_parquet(tmp_path / f"{part}.parquet", index=False)
    learner_of(dd.read_parquet(tmp_path)).teach(ROWS, TRUTH.iloc[ROWS])


def reverse_cells(frame):
    frame.iloc[:] = frame.to_numpy()[::-1]


def reverse_columns(frame):
    for at, column in enumerate(frame.reverse()):
        frame.replace_column(at, column)


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (X.copy, np.random.default_rng(0).shuffle),
        (X.tolist, random.Random(0).shuffle),
        (lambda: documents()[0], list.sort),
        (FRAME.copy, lambda frame: frame.sort_values("a", inplace=True)),
        (
            FRAME.copy,
            lambda frame: frame.sort_values("a", inplace=True, ignore_index=True),
        ),
        (FRAME.copy, lambda frame: frame.drop(index=3, inplace=True)),
        (FRAME.copy, reverse_cells),
        (
            lambda: pd.Series(documents()[0]),
            lambda texts: texts.sort_values(inplace=True),
        ),
        (lambda: pl.DataFrame(X), reverse_columns),
    ],
)
def test_a_pool_reordered_in_place_is_refused(make, change, tmp_path):
    learner = ActiveLearner(pool := make(), random_state=0)
    learner.teach(range(20), y[:20])
    change(pool)
    for call in learner.query, lambda: learner.model, lambda: learner.audit(5):
        with pytest.raises(ValueError, match="in place"):
            call()
    learner.save(tmp_path / "run.json")
    assert_array_equal(ActiveLearner.load(tmp_path / "run.json", make()).labels, y[:20])


def test_work_on_a_frames_columns_is_no_reordering():
    frame = pd.DataFrame({"text": documents()[0]})
    learner = ActiveLearner(frame, y=[*y[:20], *[None] * 180], random_state=0)
    batch = learner.query(5)
    frame["text"] = frame["text"].str.upper()
    frame["seen"] = np.arange(200)
    frame.index = frame.index + 5
    assert_array_equal(learner.query(5), batch)
    frame.sort_values("text", inplace=True, ignore_index=True)
    with pytest.raises(ValueError, match="in place"):
        learner.query()
