"""The boosted scan against its twin, on random trees."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastal._forest._boosted import BoostedTrees, Tree
from fastal._models._boosters._input import Input
from fastal.reference._boosted import boosted_sums

EXTREMES = [0, -0.0, 1e-300, 1e300, -1e300, 3.4028235e38, np.inf, -np.inf]


def random_tree(rng, n_splits, n_channels, n_features, cuts):
    left = np.full(2 * n_splits + 1, -1)
    leaves = [0]
    for child in range(1, len(left), 2):
        left[leaves.pop(rng.integers(len(leaves)))] = child
        leaves += [child, child + 1]
    n, n_values, children = len(left), len(left), (left, left + 1)
    if rng.random() < 0.3:
        n = n_splits.bit_length()
        n_values, children = 2**n, (None, None)
    nodes = rng.integers(n, size=3).tolist() if n else []
    return Tree(
        int(rng.integers(n_channels)),
        rng.integers(n_features, size=n),
        rng.choice(cuts, n),
        rng.random(n) < 0.5,
        rng.normal(size=n_values),
        *children,
        {node: rng.choice(cuts, rng.integers(6)) for node in nodes},
    )


@given(
    seed=st.integers(0, 2**32),
    n_trees=st.integers(1, 20),
    most_splits=st.sampled_from([0, 1, 7, 31, 63, 127, 255, 600]),
    n_features=st.sampled_from([1, 5, 19]),
    n_rows=st.sampled_from([1, 17, 512, 1100]),
    sums=st.sampled_from(["f4", "f8"]),
    form=st.sampled_from(["C", "F", "float32", "rounded", "zero", "nan"]),
    missing=st.sampled_from([0, 0.1]),
)
def test_sums_have_the_twins_bits(
    seed, n_trees, most_splits, n_features, n_rows, sums, form, missing, isa
):
    rng = np.random.default_rng(seed)
    # Some thresholds are one number in float32.
    cuts = np.concatenate([rng.normal(size=600), 1 + rng.random(50) / 1e7, EXTREMES])
    bias = rng.normal(size=rng.integers(1, 4)).astype(sums)
    sizes = [most_splits, *rng.integers(min(most_splits, 70) + 1, size=n_trees - 1)]
    trees = [random_tree(rng, int(n), len(bias), n_features, cuts) for n in sizes]
    X = rng.choice(cuts, (n_rows, n_features))
    X = np.where(
        rng.random(X.shape) < 0.5, X, np.nextafter(X, rng.choice(cuts, X.shape))
    )
    X[rng.random(X.shape) < missing] = np.nan

    given = seen = X
    with np.errstate(over="ignore"):
        if form in ("float32", "rounded"):
            seen = X.astype(np.float32)
    if form in ("zero", "nan"):
        X[rng.random(X.shape) < 0.5] = 0
        given = sp.csr_array(X)
        seen = np.where(X == 0, np.nan, X) if form == "nan" else X
    given = {"F": np.asfortranarray(X), "float32": seen}.get(form, given)

    scan = BoostedTrees(trees, bias)
    table = Input(n_features, is_exact=True).read(given, scan.columns)
    options = {"is_exact": form != "rounded", "absent_is_nan": form == "nan"}
    result = scan.sums(table.rows(slice(0, n_rows)), n_rows, table.columns, **options)
    assert_array_equal(result, boosted_sums(trees, bias, seen), strict=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"left": np.array([0, -1, -1])}, "two parents"),
        ({"threshold": np.full(3, np.nan)}, "NaN"),
        ({"value": np.full(3, np.inf)}, "not a finite number"),
    ],
)
def test_damaged_trees_are_refused(change, message):
    left = np.array([1, -1, -1])
    tree = Tree(0, *np.zeros((4, 3), int), left, left + 1)
    with pytest.raises(ValueError, match=message):
        BoostedTrees([tree._replace(**change)], np.zeros(1))
