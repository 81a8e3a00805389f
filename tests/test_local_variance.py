from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastal import local_variance, reference
from fastal._kernels import use_isa
from tests.arrays import LAYOUTS


def test_a_worked_example():
    # Means 0.4, 0 and 0.5; squared deviations 0.08, 0 and 0.
    probas = [[0.2, 0, 0.5], [0.4, 0, 0.5], [0.6, 0, 0.5]]
    assert_allclose(local_variance(probas), [0.08 / 0.4, 0, 0])


@given(
    k=st.integers(1, 13),
    n=st.sampled_from([0, 1, 7, 64, 333]),
    n_classes=st.sampled_from([None, 1, 2, 3, 70]),
    seed=st.integers(0, 99),
)
def test_equals_twin_and_every_isa(isa, k, n, n_classes, seed):
    rng = np.random.default_rng(seed)
    shape = (k, n) if n_classes is None else (k, n, n_classes)
    probas = (rng.random(shape) * 2 - 0.6).clip(0, 1)
    majority = None if n_classes is None else seed % n_classes
    scores = local_variance(probas, majority=majority)
    assert_allclose(scores, reference.local_variance(probas, majority=majority), 1e-12)
    with use_isa("portable"):
        assert_array_equal(scores, local_variance(probas, majority=majority))


def test_members_that_agree_give_exactly_zero(isa):
    probas = np.tile(np.random.default_rng(0).random(1000), (7, 1))
    assert not local_variance(probas).any()


def test_small_differences_keep_their_digits():
    probas = 0.9 + np.random.default_rng(0).random((10, 1)) * 1e-12
    exact = [Fraction(p) for p in probas[:, 0]]
    mean = sum(exact) / 10
    expected = float(sum((p - mean) ** 2 for p in exact) / mean)
    assert_allclose(local_variance(probas), expected, rtol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [float, np.float32, np.float16, bool])
@pytest.mark.parametrize(("shape", "majority"), [((5, 99), None), ((5, 99, 3), 1)])
def test_any_layout(layout, dtype, shape, majority):
    probas = np.random.default_rng(0).random(shape).astype(dtype)
    expected = local_variance(probas.astype(float), majority=majority)
    assert_array_equal(local_variance(layout(probas), majority=majority), expected)
    reversed_members = np.ascontiguousarray(probas[::-1])[::-1]
    assert_array_equal(local_variance(reversed_members, majority=majority), expected)


def test_threads_change_nothing():
    probas = np.random.default_rng(0).random((3, 400_001, 3))
    assert_array_equal(*(local_variance(probas, majority=2, n_jobs=n) for n in (1, 3)))


@pytest.mark.parametrize("member", [0, 2, 5])
@pytest.mark.parametrize("bad", [-1e-300, 1 + 1e-15, np.nan, np.inf, -np.inf, 1e308])
def test_values_that_are_not_probabilities_are_named(isa, member, bad):
    probas = np.full((6, 200), -0.0)
    assert not local_variance(probas).any()
    probas[member, 131] = bad
    with pytest.raises(ValueError, match=rf"\[0, 1\], but member {member} .* row 131"):
        local_variance(probas)


@pytest.mark.parametrize(
    ("shape", "majority", "message"),
    [
        ((4,), None, "shape"),
        ((0, 4), None, "at least one member"),
        ((2, 4), 0, "majority"),
        ((2, 4, 3), None, "majority"),
        ((2, 4, 3), 3, "out of range"),
        ((2, 4, 3), -1, "at least 0"),
    ],
)
def test_bad_shapes_are_named(shape, majority, message):
    with pytest.raises(ValueError, match=message):
        local_variance(np.zeros(shape), majority=majority)
