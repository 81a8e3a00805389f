import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastal._data import Schema, as_pool
from fastal._data._numerals import number_readings

N = 600
rng = np.random.default_rng(0)
AMOUNTS = rng.uniform(-3000, 9000, N).round(2)
DAYS = [
    datetime(2019, 1, 1, tzinfo=UTC) + timedelta(int(d))
    for d in rng.integers(1500, size=N)
]
NOISE = rng.normal(size=N)
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, lambda d: pd.DataFrame(d, dtype=object)]


def schema_of(X, columns=None):
    schema = Schema.of(as_pool(X), columns)
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema
    return schema


def numbers(schema, X, name):
    reading = schema.reading(schema.names.index(name))
    (column,) = (column for column in as_pool(X).columns if column.name == name)
    return (reading.vectors if reading.kind == "vector" else reading.numbers)(column)


def kind(cells, name="c"):
    return schema_of(pd.DataFrame({name: cells, "noise": NOISE[: len(cells)]})).kinds[
        name
    ]


def read(cells, frame=pa.table, **others):
    X = frame({"c": cells, **others})
    schema = schema_of(X)
    return schema.kinds["c"], numbers(schema, X, "c")


def german(text):
    return text.translate(str.maketrans(".,", ",."))


SPELLINGS = {
    "plain": lambda x: f"{x}",
    "exponent": lambda x: f"{x:.6e}",
    "comma": lambda x: german(f"{x:.2f}"),
    "dollars": lambda x: f"${x:,.2f}",
    "sign first": lambda x: f"{'-' * int(x < 0)}£{abs(x):,.2f}",
    "accounts": lambda x: f"(${-x:,.2f})" if x < 0 else f"${x:,.2f}",
    "sign last": lambda x: f"{abs(x):.2f}{'-' * int(x < 0)}",
    "euros": lambda x: german(f"{x:,.2f}\xa0€"),
    "french": lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","),
    "swiss": lambda x: f"CHF {x:,.2f}".replace(",", "'"),
    "reais": lambda x: german(f"R$ {x:,.2f}"),
    "percent": lambda x: f"{x}%".replace("-", "\u2212"),
    "unit": lambda x: f" {x} km/h",
    "area": lambda x: f"{x} m²",
    "code": lambda x: f"USD{x}",
    "rating": lambda x: f"{x} out of 5",
    "yen": lambda x: f"{x}円",
}


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_amounts_are_read_however_they_are_spelt(spelling, frame):
    cells = ["unknown", "NA", None, *map(SPELLINGS[spelling], AMOUNTS[3:])]
    found, values = read(cells, frame)
    assert found == "number"
    assert_allclose(values, [np.nan] * 3 + list(AMOUNTS[3:]))


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from(list(SPELLINGS))
)
def test_any_amounts_come_back(cents, spelling):
    amounts = [cent / 100 for cent in cents] + [0.25]
    assert_allclose(read(list(map(SPELLINGS[spelling], amounts)))[1], amounts, 1e-6)


def test_units_of_one_measure_are_converted():
    assert_allclose(read(["2 kg", "500 g", "1.5 kg"])[1], [2, 0.5, 1.5])
    assert_allclose(read(["$950", "$1.2k", "$3M"])[1], [950, 1200, 3e6])
    assert_allclose(read(["₹1,23,456.50", "₹12.00"])[1], [123456.5, 12])


def test_other_columns_settle_a_decimal_mark():
    assert_allclose(read(["5", "1.838"], other=["2,5", "1"])[1], [5, 1838])
    assert_allclose(read(["5", "1,838"], other=["2,5", "1"])[1], [5, 1.838])
    assert_allclose(read(["5", "1.838"])[1], [5, 1.838])
    whole = np.arange(700, 3000, 40)
    assert_allclose(read([german(f"{n:,} €") for n in whole])[1], whole)


def test_a_typed_value_is_not_parsed_again():
    parts = [pa.array([1.125, 4.375]), pa.array(["2,5"])]
    codes, places = pa.array([0, 1, 0], pa.int8()), pa.array([0, 0, 1], pa.int32())
    mixed = pa.UnionArray.from_dense(codes, places, parts)
    assert_array_equal(read(mixed)[1], [1.125, 2.5, 4.375])
    assert_array_equal(
        read([1.125, "2,5", 4.375], pd.DataFrame)[1], [1.125, 2.5, 4.375]
    )
    found, seconds = read([DAYS[0], f"{DAYS[1]:%d %b %Y}"], pd.DataFrame)
    assert (found, *seconds) == ("time", DAYS[0].timestamp(), DAYS[1].timestamp())


def test_a_label_cell_has_a_reading_for_each_mark_that_suits_it():
    assert number_readings("2,5") == {",": Decimal("2.5")}
    assert number_readings("-1.125") == {".": Decimal("-1.125"), ",": -1125}
    assert number_readings("1,234.50") == {".": Decimal("1234.5")}
    assert (
        number_readings("$5")
        == number_readings("nan")
        == number_readings("1.2.3")
        == {}
    )
    assert number_readings("$5", units=True) == {".": 5, ",": 5}


MONTHS = "janv. févr. mars avril mai juin juillet août sept. oct. nov. décembre"


@pytest.mark.parametrize(
    "form",
    [
        *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%Y-%m-%d", "%d %B %Y"],
        *["%b %d, %Y", "%d-%b-%y", "%m/%d/%y", "%y-%m-%d", "%Y年%m月%d日", "%Y.%m.%d"],
        *["%m/%d/%Y %I:%M %p", "%a, %d %b %Y %H:%M:%S GMT", "%Y-%m-%d %H:%M UTC"],
        *["%Y년 %m월 %d일", "%d {} %Y", "%Y年%m月%d日 %H時%M分", "%Y%m%dT%H%M%S"],
        *["%d.%m.%Y.", "%Y_%m_%d", "%G-W%V-%u", "%Y. %m. %d."],
    ],
)
def test_dates_are_read_however_they_are_spelt(form):
    cells = [day.strftime(form).format(MONTHS.split()[day.month - 1]) for day in DAYS]
    found, seconds = read(["never", *cells[1:]])
    assert found == "time"
    assert_array_equal(seconds, [np.nan] + [day.timestamp() for day in DAYS[1:]])


@pytest.mark.parametrize(
    "form",
    [
        *["%Y:%m:%d %H:%M:%S", "%d/%b/%Y:%H:%M:%S +0000", "%Y-%m-%d-%H.%M.%S"],
        *["%d.%m.%Y %H.%M", "%d-%b-%y %I.%M.%S.000000 %p", "%m/%d/%Y %I:%M:%S %p"],
        *["%d/%m/%Y %H:%M", "%B %d, %Y at %I:%M%p", "%H:%M %m/%d/%Y"],
    ],
)
def test_moments_as_exports_write_them(form):
    moments = [day + timedelta(minutes=7 * i) for i, day in enumerate(DAYS)]
    found, seconds = read([moment.strftime(form) for moment in moments])
    assert found == "time"
    assert_array_equal(seconds, [moment.timestamp() for moment in moments])


@pytest.mark.parametrize("serial", [int, str])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_spreadsheets_serial_numbers_among_dates(share, serial):
    start = datetime(1899, 12, 30, tzinfo=UTC)
    cells = [
        serial((day - start).days) if i < share * N else f"{day:%d/%m/%Y}"
        for i, day in enumerate(DAYS)
    ]
    assert_array_equal(read(cells, pd.DataFrame)[1], [d.timestamp() for d in DAYS])


def test_weeks_spans_and_whole_prices():
    assert np.diff(read(["2021-W32", "2021-W33"])[1]) == 7 * 86400
    assert_array_equal(
        read(["7 days 08:56:01", "-1 days +23:00:00"])[1], [636961, -3600]
    )
    assert_array_equal(
        read(["3.185,-", "€ 12,-", "9,- €"], other=["2,5"] * 3)[1], [3185, 12, 9]
    )


def read_anew(before, cells, frame=pa.table):
    return numbers(schema_of(pd.DataFrame({"c": before})), frame({"c": cells}), "c")


@pytest.mark.parametrize(
    ("before", "cell", "expected"),
    [
        (["0.5 kg", "2 kg"], "500 g", 0.5),
        (["0.5 kg", "2 kg"], "500", 500),
        (["0.5 kg", "2 kg"], "2 l", np.nan),
        ([f"{i} kg" for i in range(20)] + ["light", "heavy"] * 5, "500 g", 0.5),
        (["$250K", "$90K"], "$0.25M", 250),
        (["$250K", "$90K"], "$900", 0.9),
        ([1.5, 2.0], "$1.2k", 1200),
        ([1.5, 2.0], "3 m", 3),
        (["190,5", "2,25"], "190.5", 190.5),
        (["190,5", "2,25"], "1.125", 1125),
        (DAYS, "01/25/1970", 24 * 86400),
    ],
)
def test_a_new_cell_in_another_spelling(before, cell, expected):
    assert_allclose(read_anew(before, [cell]), [expected])
    assert_allclose(read_anew(before, [cell, str(before[0])] * N)[0], expected)


@pytest.mark.parametrize(
    ("before", "cells"),
    [
        (DAYS, ["07/01/2020"]),
        (DAYS, [f"{day:%m/%d/%Y}" for day in DAYS]),
        ([f"{day:%d/%m/%Y}" for day in DAYS], [f"{day:%m/%d/%Y}" for day in DAYS]),
        (["0.5 kg", "2 kg"], [f"{i} l" for i in range(N)]),
        (pd.period_range("2020", periods=9, freq="D"), [18262]),
    ],
)
def test_a_new_spelling_that_cannot_be_converted_is_refused(before, cells):
    with pytest.raises(ValueError, match="Column 'c' has"):
        read_anew(before, cells)


def test_periods_that_arrow_has_made_numbers_are_refused():
    X = pd.DataFrame({"c": pd.period_range("2020", periods=N, freq="D")})
    with pytest.raises(ValueError, match="Column 'c' has"):
        numbers(schema_of(X), pa.Table.from_pandas(X), "c")


def test_a_vector_of_another_length_is_refused():
    X = pd.DataFrame({"c": [np.zeros(2), *rng.random((99, 3))]})
    with pytest.raises(TypeError, match=r"Column 'c'.*one length, 3"):
        numbers(schema_of(X), X, "c")


def test_times_of_day_and_months():
    assert_array_equal(
        read(["2:30 PM", "09:00", "30:00:01"])[1], [52200, 32400, 108001]
    )
    for cells in (
        ["May 2021", "Jun 2021"],
        ["May-21", "Jun-21"],
        ["2021-05", "2021-06"],
        ["05/2021", "06/2021"],
    ):
        assert np.diff(read(cells)[1]) == 31 * 86400


def test_another_column_settles_the_order_of_day_and_month():
    cells = ["02/03/2021", "04/05/2021"]
    assert schema_of(pa.table({"c": cells})).reading(0).order == "either"
    seconds = read(cells, other=["12/31/2020", ""])[1]
    assert seconds[0] == datetime(2021, 2, 3, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "3", "?"] * 50, "number"),
        (["<=50K", ">50K"] * 50, "category"),
        (["<0.01", *map(str, AMOUNTS[1:])], "number"),
        (["2", "4", "5more"] * 50, "category"),
        (["1-5", "6-10", "11-20"] * 50, "category"),
        (["may", "jun", "oct"] * 50, "category"),
        (["1.2.3", "1.10.0", "2.0.1"] * 50, "category"),
        (["TRUE", "false", ""] * 50, "category"),
        ([f"{i % 40:05d}" for i in range(N)], "category"),
        ([f"{i % 30}{'ABCDEF'[i % 6]}" for i in range(N)], "category"),
        ([f"p{i % 250}" for i in range(N)], "category"),
        (pd.Categorical(rng.integers(10_000, 10_050, N)), "category"),
        ([f"{i:04d}-VHVEG" for i in range(N)], "ignore"),
        ([f"{7 * i:06d}" for i in range(N)], "ignore"),
        ([f"user{i}@example.com" for i in range(N)], "ignore"),
        ([{"a": i} for i in range(N)], "ignore"),
        ([None] * N, "ignore"),
        (
            [f"{i} Elm Street" if i % 2 else f"Flat {i} on the hill" for i in range(N)],
            "text",
        ),
        ([f"我想要退款订单{i}" for i in range(N)], "text"),
        ([f"ขอคืนเงิน{i}" for i in range(N)], "text"),
        ([f"환불해 주세요{i}" for i in range(N)], "text"),
        ([["red", "blue"], [], None] * 50, "text"),
        ([("red", f"c{i}") for i in range(N)], "text"),
        ([{"red", "blue"}, set()] * 50, "text"),
        ([f"དངུལ་སྐྱོན{i}" for i in range(N)], "text"),
        ([f"{i:05d}" for i in rng.integers(200, size=N)], "number"),
        ([f"{i:05d}" for i in rng.integers(1000, 1200, size=N)], "category"),
        ([f"icon{i % 3}.png" for i in range(N)], "category"),
        ([f"cats/{i}.JPG" for i in range(N)], "image"),
        ([None, *rng.random((N - 1, 3))], "vector"),
        (["", *map(str, rng.random((N - 1, 3)).tolist())], "vector"),
    ],
)
def test_kinds(cells, expected):
    assert kind(cells) == expected


def test_declared_categories_are_honoured_in_any_frame():
    codes = pa.array(rng.integers(50, size=N)).dictionary_encode()
    assert schema_of(pa.table({"c": codes})).kinds == {"c": "category"}
    X = pl.DataFrame({"c": list(map(str, range(N)))}, {"c": pl.Categorical})
    assert schema_of(X).kinds == {"c": "category"}


@pytest.mark.parametrize(
    "cells",
    [
        np.arange(N),
        np.arange(N, 0, -1.0),
        np.arange(10**6, 10**6 + N).astype(str),
        np.arange(1.0, N).astype(str),
        np.sort(rng.choice(5 * N, N, replace=False)),
        np.r_[:300, 299 : N - 1],
        np.arange(N) // 2,
        np.r_[:250, : N - 250],
        [f"No. {i}" for i in range(N)],
        [f"{i}." for i in range(N)],
        np.where(np.arange(N) % 9, np.arange(N), np.nan),
        np.where(np.arange(N) % 9, np.arange(N).astype(str), "NA"),
    ],
)
def test_row_numbers_are_left_out(cells):
    assert kind(cells) == "ignore"
    assert schema_of(np.c_[NOISE[: len(cells)], cells]).reasons == {
        1: "it numbers the rows"
    }
    assert schema_of(pd.DataFrame({"c": cells})).kinds == {"c": "number"}


def test_row_numbers_of_a_large_pool():
    n = 2_000_000
    X = np.c_[np.arange(n), rng.permutation(n), np.sort(rng.integers(n // 4, size=n))]
    assert list(schema_of(X).kinds.values()) == ["ignore", "number", "number"]
    kinds = schema_of(pd.DataFrame(X, columns=list("abc"))).kinds
    assert kinds == {"a": "ignore", "b": "ignore", "c": "number"}


@pytest.mark.parametrize(
    "name", ["id", "userId", "level_0", "__index_level_0__", "row_count", "Unnamed: 0"]
)
def test_a_name_gives_a_row_number_away(name):
    split = rng.permutation(2 * N)[:N]
    huge = 10**17 + np.arange(N)
    for cells in split, np.r_[split[1:], split[-1]], huge, huge.astype(str):
        assert kind(cells, name) == "ignore"
    assert kind(np.sort(rng.integers(N // 2, size=N)), name) == "ignore"
    assert kind(rng.integers(N // 2, size=N), name) == "number"


def test_shuffled_whole_numbers_are_kept_unless_they_are_a_frames_range():
    for name in "x", "position", "Alter", "house_price_index":
        assert kind(rng.permutation(N + 9)[:N], name) == "number"
    assert kind(rng.permutation(N)) == kind(1 + rng.permutation(N)) == "ignore"
    assert schema_of(np.c_[rng.permutation(N), NOISE]).kinds[0] == "number"


def test_a_sorted_measurement_is_kept():
    assert kind(np.sort(rng.integers(18, 90, N))) == "number"
    assert kind(np.sort(rng.integers(20_000, 900_000, N))) == "number"
    assert kind(np.sort(AMOUNTS)) == kind(np.arange(1900, 2020)) == "number"
    assert kind(np.arange(N) % 100) == kind(1_600_000_000 + np.arange(N)) == "number"


def test_the_user_has_the_last_word():
    X = pd.DataFrame({"n": range(N), "zip": np.arange(N) % 9, "word": ["a"] * N})
    told = {"n": "number", "zip": "category", "word": "ignore"}
    assert schema_of(X, told).kinds == told
    assert schema_of(sp.eye(3).tocsr(), {1: "ignore"}).kinds[1] == "ignore"
    assert schema_of(X[["zip", "n"]], schema_of(X, told)).positions("category") == [0]
    for columns, message in [
        ({"zpi": "text"}, "no column 'zpi'. Did you mean 'zip'"),
        ({"zip": "categorical"}, "Did you mean 'category'"),
        ({"word": "time"}, "cannot be read as 'time'"),
    ]:
        with pytest.raises(ValueError, match=message):
            schema_of(X, columns)
    with pytest.raises(ValueError, match="positions, from 0 to 2"):
        schema_of(X.to_numpy(), {"zip": "text"})


def test_a_typed_column_may_come_back_as_text():
    schema = schema_of(pd.DataFrame({"flag": [True, False], "day": DAYS[:2]}))
    X = pa.table({"flag": ["TRUE", "False"], "day": ["1970-01-02", ""]})
    assert_array_equal(numbers(schema, X, "flag"), [1, 0])
    assert_array_equal(numbers(schema, X, "day"), [86400, np.nan])


def test_flat_lists():
    assert schema_of(["12", "13"]).kinds == {0: "text"}
    assert schema_of(["a.png", "b.jpg"]).kinds == {0: "image"}


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 2},
        {"names": ["a"]},
        {"readings": {"0": {"kind": "x"}}},
        {"readings": 1},
    ],
)
def test_a_damaged_schema_is_refused(damage):
    with pytest.raises(ValueError, match="reading of columns"):
        Schema.from_json(schema_of(np.eye(2)).to_json() | damage)
