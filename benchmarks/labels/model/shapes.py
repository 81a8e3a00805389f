"""Generated shapes of data. Each is a function of a generator and a number of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.random import Generator

Data = tuple[Any, Any]
Columns = Callable[[Generator, int], Data]


@dataclass(frozen=True)
class Shape:
    """A way to make rows and labels, of which the first ``n_labels`` are taught."""

    task: str
    make: Columns
    n_labels: int = 500
    #: Whether Auto chooses the labelled rows. The forest then gets the same ones.
    chosen: bool = False
    #: Spoils the labels that are taught, and not those that test.
    spoil: Callable[[Generator, Any], Any] | None = None


# Awkward columns. Each returns rows, and a signal of about unit spread that they hold.


def _spelt(spell: Callable[[Generator, Any], Any]) -> Columns:
    """Return six columns, in which the one that matters most is spelt awkwardly."""

    def make(rng: Generator, n: int) -> Data:
        X = pd.DataFrame(rng.normal(size=(n, 6))).add_prefix("x")
        signal = (X["x0"] + 0.3 * X["x1"]).to_numpy()
        return X.assign(x0=spell(rng, X["x0"].to_numpy())), signal

    return make


def _noise(rng: Generator, n: int, width: int = 200) -> Data:
    X = rng.normal(size=(n, width))
    return X, X[:, 3]


def _sensors(rng: Generator, n: int, width: int) -> Data:
    level = rng.normal(size=n)
    return 20 + level[:, None] + 0.5 * rng.normal(size=(n, width)), level


def _one_sensor(rng: Generator, n: int) -> Data:
    X = rng.normal(size=(n, 4)) @ rng.normal(size=(4, 120)) / 2
    X += rng.normal(size=X.shape)
    return X, X[:, 17] / X[:, 17].std()


def _ids(rng: Generator, n: int, n_levels: int, skew: float = 0) -> Data:
    chances = np.arange(1.0, n_levels + 1) ** -skew
    ids = rng.choice(n_levels, n, p=chances / chances.sum())
    X = pd.DataFrame({"product": [f"p{i}" for i in ids], "x": rng.normal(size=n)})
    return X, rng.normal(size=n_levels)[ids]


def _postcodes(rng: Generator, n: int) -> Data:
    towns, codes = rng.integers(150, size=n), rng.integers(10_000, 99_999, 150)
    return np.c_[codes[towns], rng.normal(size=(n, 3))], rng.normal(size=150)[towns]


def _families(rng: Generator, n: int, form: str = "{letter}{item:02d}.{kind}") -> Data:
    """Make 900 codes, most of them unlabelled, whose letter carries the label."""
    items, groups = np.divmod(rng.integers(900, size=n), 12)
    codes = [
        form.format(letter=chr(65 + group), group=group, item=item, kind=item % 7)
        for item, group in zip(items, groups, strict=True)
    ]
    X = pd.DataFrame({"code": codes, "x": rng.normal(size=n)})
    return X, rng.normal(size=12)[groups]


def _codes(rng: Generator, n: int) -> Data:
    codes = rng.integers(40, size=n)
    return np.c_[codes, rng.normal(size=(n, 3))], rng.normal(size=40)[codes]


def _stores(rng: Generator, n: int) -> Data:
    stores = rng.integers(60, size=n)
    return rng.normal(size=(60, 8))[stores], rng.normal(size=60)[stores]


def _copied(rng: Generator, n: int) -> Data:
    X = rng.normal(size=(n, 3))
    return np.c_[X[:, :2], np.repeat(X[:, 2:], 30, axis=1)], X[:, 0]


def _flags(rng: Generator, n: int) -> Data:
    X = rng.random((n, 60)) < 0.05
    return 1.0 * X, 2.0 * X[:, :8].any(axis=1) - 0.7


def _counts(rng: Generator, n: int) -> Data:
    X = rng.poisson(np.exp(rng.normal(0, 2, (n, 8))))
    return X, np.log1p(X[:, 0]) - np.log1p(X[:, 1])


def _product(rng: Generator, n: int) -> Data:
    X = rng.normal(size=(n, 8))
    return X, X[:, 0] * X[:, 1]


def _stripes(rng: Generator, n: int) -> Data:
    X = rng.random((n, 4))
    return X, 1.4 * np.sin(30 * X[:, 0])


def _steps(rng: Generator, n: int) -> Data:
    X = rng.random((n, 10))
    return X, 2.0 * ((X[:, 0] > 0.3) & (X[:, 1] < 0.8) & (X[:, 2] > 0.2)) - 0.9


def _difference(rng: Generator, n: int) -> Data:
    start, length = 100 * rng.normal(size=n), rng.normal(size=n)
    return np.c_[start, start + 10 * length, rng.normal(size=n)], length


def _crossed(rng: Generator, n: int) -> Data:
    codes = rng.integers(6, size=(n, 5))
    X = pd.DataFrame(np.array([*"abcdef"])[codes]).add_prefix("c")
    return X, rng.normal(size=(6, 6))[codes[:, 0], codes[:, 1]]


def _hours(rng: Generator, n: int) -> Data:
    times = pd.to_datetime(rng.integers(1.6e9, 1.7e9, n), unit="s")
    X = pd.DataFrame({"at": times, "x": rng.normal(size=n)})
    return X, (times.hour.to_numpy() - 11.5) / 7


def _notes(rng: Generator, n: int) -> Data:
    X, signal = _spelt(lambda _, x: x)(rng, n)
    words = rng.integers(400, size=(n, 8))
    return X.assign(note=[" ".join(f"w{i}x" for i in row) for row in words]), signal


def _encoded(rng: Generator, n: int) -> Data:
    x, shops = rng.normal(size=(n, 3)), rng.integers(600, size=n)
    return sp.csr_array(np.c_[100 * np.exp(x), np.eye(600)[shops]]), x[:, 0]


def _sometimes(share: float, other: float) -> Columns:
    return _spelt(lambda rng, x: np.where(rng.random(len(x)) < share, other, x))


COLUMNS: dict[str, Columns] = {
    "-9999 in 5% of the main column": _sometimes(0.05, -9999),
    "-9999 in 30% of the main column": _sometimes(0.3, -9999),
    "gaps in 30% of the main column": _sometimes(0.3, np.nan),
    "a column over ten decades": _spelt(lambda _, x: np.exp(4 * x)),
    "a column that is mostly 0": _spelt(lambda _, x: np.expm1(2 * x).clip(0)),
    "a column in two units": _spelt(
        lambda rng, x: (x + 5) * rng.choice([1, 1000], len(x))
    ),
    "200 columns of noise": _noise,
    "96 sensors that share a level": partial(_sensors, width=96),
    "one of 120 related sensors": _one_sensor,
    "300 ids, a few of them common": partial(_ids, n_levels=300, skew=1),
    "categories as integers": _codes,
    "150 postcodes as integers": _postcodes,
    "900 codes in 12 families": _families,
    "60 rows that recur": _stores,
    "30 copies of a useless column": _copied,
    "rare flags": _flags,
    "a ratio of counts": _counts,
    "a product of two columns": _product,
    "stripes": _stripes,
    "a rule of three thresholds": _steps,
    "a difference of two columns": _difference,
    "a pair of categories": _crossed,
    "the hour of a time": _hours,
    "useless text beside numbers": _notes,
    "prices in a wide sparse matrix": _encoded,
}

# Labels, from a signal.

_LABELS: dict[str, Callable[[Generator, Any], Any]] = {
    "classes": lambda rng, s: 1 * (s + 0.05 * rng.normal(size=len(s)) > 0),
    "amounts": lambda rng, s: s + 0.1 * rng.normal(size=len(s)),
    "tags": lambda _, s: 1 * np.c_[s > 0, s > 1, abs(s) < 0.5],
}


def _labelled(task: str, columns: Columns, n_labels: int = 500) -> Shape:
    def make(rng: Generator, n: int) -> Data:
        X, signal = columns(rng, n)
        return X, _LABELS[task](rng, signal)

    return Shape(task, make, n_labels)


def _of(label: Callable[[Generator, Any], Any]) -> Columns:
    """Return six plain columns, and labels that are a function of them."""

    def make(rng: Generator, n: int) -> Data:
        X = rng.normal(size=(n, 6))
        return X, label(rng, X.T)

    return make


def _grades(rng: Generator, n: int, n_classes: int) -> Data:
    X = np.c_[np.exp(2 * rng.normal(size=n)), rng.normal(size=(n, 4))]
    return X, X[:, 0].argsort().argsort() * n_classes // n


def _long_tail(rng: Generator, n: int) -> Data:
    y = rng.zipf(1.5, n) % 80
    return 1.5 * rng.normal(size=(80, 10))[y] + rng.normal(size=(n, 10)), y


def _scaled_up(rng: Generator, y: Any) -> Any:
    return y * np.where(rng.random(len(y)) < 0.03, 100, 1)


def _flipped(rng: Generator, y: Any) -> Any:
    return y ^ (rng.random(y.shape) < 0.2)


def _claims(rng: Generator, x: Any) -> Any:
    is_made = rng.random(x.shape[1]) < 0.3 / (1 + np.exp(-x[0]))
    return is_made * rng.lognormal(2, 0.7, x.shape[1])


_skewed = _of(lambda r, x: np.exp(x[0] + x[1] * x[2] + r.normal(0, 0.3, x.shape[1])))
_plain = _spelt(lambda _, x: x)

SHAPES: dict[str, Shape] = {
    f"{task}: {name}": _labelled(task, columns)
    for task in _LABELS
    for name, columns in COLUMNS.items()
} | {
    "classes: 2% in one class": Shape("classes", _of(lambda _, x: 1 * (x[0] > 2.05))),
    "classes: a long tail of classes": Shape("classes", _long_tail),
    "classes: 20% of labels wrong": Shape(
        "classes", _of(lambda _, x: 1 * (x[0] > 0)), spoil=_flipped
    ),
    "classes: 20 labels": _labelled("classes", _plain, 20),
    "amounts: 20 labels": _labelled("amounts", _plain, 20),
    "amounts: skewed": Shape("amounts", _skewed),
    "amounts: skewed, on chosen rows": Shape("amounts", _skewed, chosen=True),
    "amounts: 3% are 100 times larger": Shape(
        "amounts", _of(lambda _, x: (3 + x[1] / 2) * np.where(x[0] > 1.88, 100, 1))
    ),
    "amounts: a flagged 3% are 100 times larger": Shape(
        "amounts",
        lambda rng, n: (
            X := np.c_[rng.random(n) < 0.03, rng.normal(size=(n, 5))],
            (3 + X[:, 1] / 2) * (1 + 99 * X[:, 0]),
        ),
    ),
    "amounts: 3% are mistyped 100 times larger": Shape(
        "amounts", _of(lambda _, x: 5 + x[0] + x[1] / 2), spoil=_scaled_up
    ),
    "amounts: mostly 0": Shape(
        "amounts", _of(lambda _, x: (x[0] > 1) * np.exp(3 + x[1] / 2))
    ),
    "amounts: 3% are not 0": Shape("amounts", _of(lambda _, x: 50.0 * (x[0] > 1.88))),
    "amounts: 0 but for chance claims": Shape("amounts", _of(_claims)),
    "amounts: rare counts": Shape(
        "amounts", _of(lambda r, x: r.poisson(np.exp(x[0]) / 10))
    ),
    "amounts: skewed noise": Shape("amounts", _of(lambda r, x: r.lognormal(x[0], 1.2))),
    "amounts: counts": Shape("amounts", _of(lambda r, x: r.poisson(np.exp(x[0])))),
    "amounts: capped": Shape("amounts", _of(lambda _, x: (x[0] + x[1]).clip(max=0))),
    "amounts: heavy tails both ways": Shape(
        "amounts", _of(lambda _, x: np.sinh(2 * x[0]))
    ),
    "tags: a column for each": Shape("tags", _of(lambda _, x: 1 * (x.T > 0.8))),
    "tags: rare": Shape("tags", _of(lambda _, x: 1 * (x[:3].T > 1.9))),
}

#: Either side of each cap or rule in the model.
SWEEPS: dict[str, Shape] = (
    {
        f"classes: {width} sensors": _labelled(
            "classes", partial(_sensors, width=width)
        )
        for width in (85, 95, 97, 300)
    }
    | {
        f"classes: {k} along a skewed column": Shape(
            "classes", partial(_grades, n_classes=k), 1000
        )
        for k in (2, 3, 32, 33, 100)
    }
    | {
        f"{task}: {k} ids, {n} labels": _labelled(task, partial(_ids, n_levels=k), n)
        for task in _LABELS
        for k, n in [(63, 500), (65, 500), (200, 500)]
    }
    | {
        "classes: 2000 ids, 5000 labels": _labelled(
            "classes", partial(_ids, n_levels=2000), 5000
        )
    }
    | {
        f"{task}: a product, {n} labels": _labelled(task, _product, n)
        for task in ("classes", "amounts")
        for n in (390, 410, 3000, 3100, 4500)
    }
    | {
        f"classes: {width} columns of noise": _labelled(
            "classes", partial(_noise, width=width)
        )
        for width in (60, 70, 600)
    }
)
