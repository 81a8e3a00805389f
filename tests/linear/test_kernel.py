"""The linear kernel against its twin, on every instruction set."""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from fastal._forest import uncertainty
from fastal._kernels import AVAILABLE_ISAS, use_isa
from fastal._models._head import Head, dense_rows, probabilities
from fastal.reference import _linear as twin

TYPES = ["f8", "f4", "f2", "bfloat16", "i1", "u1", "i8", "?", ">f4"]
LAYOUTS = [
    np.asarray,
    np.asfortranarray,
    lambda X: X[::-1].copy()[::-1],
    lambda X: X.repeat(2, axis=1)[:, ::2],
]


@st.composite
def problems(draw, outputs=(1, 3, 8, 9, 17, 50, 77)):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(1, 300)), draw(st.integers(1, 70))
    k, kind = draw(st.sampled_from(outputs)), draw(st.sampled_from(TYPES))
    scale = 10.0 ** draw(st.integers(-3, 2))
    weights = (rng.normal(size=(k, d)) * scale).astype(draw(st.sampled_from("df")))
    X, layout = rng.normal(size=(n, d)) * 3, draw(st.sampled_from(LAYOUTS))
    if kind == "bfloat16":
        bits = X.astype("f4").view("u4") >> 16
        X, rows = (
            (bits << 16).view("f4"),
            dense_rows(layout(bits.astype("u2")), brains=True),
        )
    else:
        X = (abs(X) if kind == "u1" else X).astype(kind)
        rows = dense_rows(layout(X))
    return X, rows, Head(weights, rng.normal(size=k))


@given(problems())
def test_decisions_have_the_twins_bits(isa, problem):
    X, rows, head = problem
    assert np.array_equal(head.decide(rows), twin.decisions(X, head.weights, head.bias))


@given(problems(), st.sampled_from(["i4", "i8"]))
def test_sparse_rows_agree(isa, problem, index):
    X, _, head = problem
    X = sp.csr_array(np.where(X > 1, X, 0).astype("f4" if X.itemsize == 2 else "f8"))
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    assert np.allclose(head.decide(X), X @ head.weights.T + head.bias, 1e-12, 1e-10)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i1"])
@pytest.mark.parametrize("width", [1, 5, 16, 37])
def test_one_output_has_the_same_bits_down_columns(isa, width, dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(300, width)) * 9).astype(dtype, order="F")
    head = Head(rng.normal(size=width), 0.3)
    assert np.array_equal(
        head.decide(dense_rows(X)), twin.decisions(X, head.weights, 0.3)
    )


@pytest.mark.parametrize("width", [1, 16])
def test_every_half_is_read_exactly(isa, width):
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    X = np.zeros((np.isfinite(halves).sum(), width), "f2")
    X[:, 0] = halves[np.isfinite(halves)]
    head = Head(np.ones(width), 0)
    assert np.array_equal(head.decide(dense_rows(X))[:, 0], X[:, 0])
    for bad in np.inf, -np.inf, np.nan:
        X[7, 0] = bad
        assert head.decide(dense_rows(X)) is None


@pytest.mark.parametrize("n_outputs", [1, 3, 77, 1500])
def test_probabilities_are_accurate_and_the_same_everywhere(n_outputs):
    rng = np.random.default_rng(0)
    decisions = rng.normal(size=(300, n_outputs)) * 10.0 ** rng.uniform(-9, 4, (300, 1))
    found = []
    for name in AVAILABLE_ISAS:
        with use_isa(name):
            found.append(probabilities(decisions.copy()))
    assert all(np.array_equal(found[0], other) for other in found)
    columns = slice(n_outputs == 1, None)  # one less the other is only so accurate
    expected = twin.probabilities(decisions)
    assert np.allclose(found[0][:, columns], expected[:, columns], 1e-13, 1e-300)
    assert np.allclose(found[0].sum(axis=1), 1, 0, 1e-13)


def measures(decisions):
    best = np.sort(decisions * [0, 1] if decisions.shape[1] == 1 else decisions)
    yield "decision_gap", 1 / (1 + (best[:, -1] - best[:, -2]))
    for name in "margin", "least_confident", "entropy":
        yield name, uncertainty(probabilities(decisions.copy()), name)


def check_ceilings(head, rows):
    for name, scores in measures(head.decide(rows)):
        for bar in -np.inf, np.median(scores):
            assert (scores <= head.ceilings(rows, name, bar)).all()
            if head.n_outputs > 1 and abs(head.weights).max() < 1e30:
                assert (scores <= head.ceilings(rows, name, bar, in_bytes=True)).all()


@given(problems(outputs=(1, 1, 3, 16, 17, 50, 77)), st.sampled_from([0, 1, 1e3]))
def test_no_score_passes_its_ceiling(isa, problem, shared):
    _, rows, head = problem
    # What all classes share cancels, and leaves single precision its worst errors.
    check_ceilings(Head(head.weights + shared, head.bias + shared), rows)


@given(
    st.integers(0, 2**32),
    st.sampled_from([64, 127, 128, 129, 400]),
    st.sampled_from([3, 24, 77]),
    st.sampled_from([np.asarray, np.sign, abs, lambda w: w**7]),
)
def test_ceilings_hold_for_the_rows_that_bytes_serve_worst(isa, seed, d, k, bend):
    rng = np.random.default_rng(seed)
    weights = bend(rng.normal(size=(k, d)))
    weights *= 10 ** rng.uniform(-1, 1) / np.linalg.norm(weights[0])
    head = Head(weights, 0)
    units = head._rounded[2].repeat(128)[:d]
    lost = weights / units - np.rint(weights / units)
    # These fill the 16 bits, follow the weights' rounding, and all but round to 0.
    small = np.sign(weights) * 0.49 / 127
    small[:, ::128] = 1
    X = np.vstack([weights, -weights, lost, lost - lost[::-1], small, np.eye(d)[:9]])
    X /= np.linalg.norm(X, axis=1, keepdims=True).clip(1e-9)
    check_ceilings(head, dense_rows(X))
    # With one of them tied, no gap may be claimed for it.
    for row in rng.permutation(len(X))[:4]:
        bias = np.where(rng.permutation(k) < 2, 0, -99) - weights @ X[row]
        tied = Head(weights, bias).ceilings(dense_rows(X), "margin", in_bytes=True)
        assert tied[row] >= 1


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("in_bytes", [False, True])
def test_a_row_that_floats_cannot_hold_has_no_ceiling(isa, in_bytes, bad):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(262, 131))
    X[np.arange(0, 262, 2), np.arange(131)] = bad
    head = Head(rng.normal(size=(9, 131)), 0)
    ceilings = head.ceilings(dense_rows(X), "margin", in_bytes=in_bytes)
    assert np.isinf(ceilings[::2]).all()
    assert np.isfinite(ceilings[1::2]).all()


@pytest.mark.parametrize("scale", [1e-300, 1e-42, 1e-25, 1e25, 1e42, 1e300])
@pytest.mark.parametrize("k", [1, 5])
def test_ceilings_hold_beyond_the_range_of_float32(isa, scale, k):
    rng = np.random.default_rng(0)
    rows = dense_rows(rng.normal(size=(50, 20)) * scale)
    head = Head(rng.normal(size=(k, 20)) / scale, rng.normal(size=k))
    check_ceilings(head, rows)


@pytest.mark.parametrize("k", [1, 20])
def test_ceilings_rule_out_most_rows(isa, k):
    rng = np.random.default_rng(0)
    rows = dense_rows(rng.normal(size=(5_000, 64)).astype("f2"))
    head = Head(rng.normal(size=(k, 64)) / 4, 0)
    for name, scores in measures(head.decide(rows)):
        assert (head.ceilings(rows, name) >= np.sort(scores)[-20]).sum() < 40


def test_bytes_rule_out_most_rows_by_their_gap(isa):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(60, 200)) / 14
    X = rng.dirichlet(np.full(60, 0.02), 5_000) @ weights
    rows, head = dense_rows(X.astype("f2")), Head(12 * weights, 0)
    for name, scores in list(measures(head.decide(rows)))[:2]:
        bar = np.sort(scores)[-20]
        assert (head.ceilings(rows, name, bar, in_bytes=True) >= bar).sum() < 50
