import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from benchmarks.labels.papers.first_crossing import paper_savings
from fastal._evaluation import Simulation
from fastal._evaluation._labels_saved import labels_needed

LABELS = np.array([10, 20, 30, 40, 50, 60])
BASELINE = np.array([0.50, 0.40, 0.30, 0.35, 0.20, 0.10])
ACTIVE = np.array([0.50, 0.55, 0.25, 0.32, 0.05, 0.10])


def result(active=(ACTIVE,), baseline=(BASELINE,), metric="bmae", labels=LABELS):
    curves = {"active": np.array(active), "random": np.array(baseline)}
    return Simulation(labels, {name: {metric: c} for name, c in curves.items()})


@pytest.mark.parametrize("metric", ["bmae", "auc"])
def test_the_papers_measure_written_out(metric):
    # used  error  the baseline reaches it at          saved  relative  error reduction
    #  20   0.55   10, its start                       -10    -1        -0.15 / 0.40
    #  30   0.25   40 + 10 * 0.10 / 0.15 = 140 / 3     50/3   5/14       0.05 / 0.30
    #  40   0.32   20 + 10 * 0.08 / 0.10 = 28, first   -12    -3/7       0.03 / 0.35
    #  50   0.05   never, so 60                         10    1/6        0.15 / 0.20
    #  60   0.10   60                                   0     0          0
    curves = (ACTIVE, BASELINE) if metric == "bmae" else (1 - ACTIVE, 1 - BASELINE)
    saved = paper_savings(result([curves[0]], [curves[1]], metric), "active", "random")
    assert saved.phases_with_savings.value == 2 / 5
    assert saved.top_relative_saving.value == pytest.approx(5 / 14)
    assert saved.top_saving.value == pytest.approx(50 / 3)
    assert saved.mean_relative_saving.value == pytest.approx(
        (-1 + 5 / 14 - 3 / 7 + 1 / 6) / 5
    )
    assert saved.mean_saving.value == pytest.approx((-10 + 50 / 3 - 12 + 10) / 5)
    assert saved.top_error_reduction.value == pytest.approx(0.75)
    assert not saved.superior
    assert np.isnan(saved.mean_saving[1:]).all()


def test_written_out_example():
    # Made steady, the curves are   0.525 0.525 0.285 0.285 0.075 0.075
    # and                           0.5   0.4   0.325 0.325 0.2   0.1.
    # Each phase's higher error is  .     0.525 0.325 0.325 0.2   0.1.
    ours = np.array([10, 85 / 3, 85 / 3, 40 + 85 / 21, 40 + 185 / 21])
    theirs = np.array([10, 30, 30, 50, 60])
    saved = result().savings("active", "random")
    assert saved.phases_with_savings.value == 4 / 5
    assert saved.mean_saving.value == pytest.approx(np.mean(theirs - ours))
    assert saved.top_saving.value == pytest.approx(60 - ours[-1])
    assert saved.mean_relative_saving.value == pytest.approx(
        1 - np.prod(ours / theirs) ** (1 / 5)
    )
    assert saved.top_error_reduction.value == pytest.approx(0.625)


def test_half_the_labels_is_a_saving_of_half():
    labels = np.arange(1, 22) * 10
    simulation = result([1 / (2 * labels)], [1 / labels], labels=labels)
    saved = simulation.savings("active", "random")
    assert saved.mean_relative_saving.value == pytest.approx(0.5, abs=0.02)
    assert saved.superior


@pytest.mark.parametrize("fall", [0, 1])
def test_equally_good_strategies_save_nothing(fall):
    rng, labels = np.random.default_rng(0), np.arange(1, 22) * 10
    ratios, n_superior = [], 0
    for _ in range(20):
        noisy = 0.2 + fall / labels + rng.normal(0, 0.02, (2, 5, 21))
        simulation = result(*noisy, labels=labels)
        saved = simulation.savings("active", "random")
        ratios.append(1 - saved.mean_relative_saving.value)
        n_superior += saved.superior
    assert np.log(ratios).mean() == pytest.approx(0, abs=0.15)
    assert n_superior <= 2
    back = simulation.savings("random", "active")
    assert back.mean_saving.value == pytest.approx(-saved.mean_saving.value)
    assert not np.any(astuple(simulation.savings("random", "random")))


@given(st.lists(st.integers(0, 9), min_size=2, max_size=12), st.integers(-1, 20))
def test_first_crossing_equals_a_walk_along_the_curve(curve, twice):
    error, labels = twice / 2, 7 + 3 * np.arange(len(curve))
    expected = labels[-1]
    for i, value in enumerate(curve):
        if value <= error:
            step = (curve[i - 1] - error) / (curve[i - 1] - value) if i else 1
            expected = labels[i] - 3 + 3 * step
            break
    found = labels_needed(labels, np.array(curve, float), np.array([error]))
    assert_allclose(found, [expected])


def test_top_columns_average_the_best_fifth():
    labels = np.arange(1, 22) * 10
    baseline = 1 / labels
    # One phase ahead, for a saving of 10, but for four phases that are three ahead.
    ahead = np.where(np.isin(np.arange(21), [3, 5, 8, 9]), 30, 10)
    simulation = result([1 / (labels + ahead)], [baseline], labels=labels)
    saved = paper_savings(simulation, "active", "random")
    assert saved.top_saving.value == pytest.approx(30)
    assert saved.mean_saving.value == pytest.approx((4 * 30 + 15 * 10) / 20)
    assert saved.phases_with_savings.value == 19 / 20
    assert saved.superior


def test_curves_are_averaged_before_they_are_compared():
    noise = np.array([0, 0.04, -0.04, 0.04, -0.04, 0.04])
    spread = result(
        [ACTIVE + noise, ACTIVE - noise], [BASELINE + noise, BASELINE - noise]
    )
    ours = np.array(astuple(spread.savings("active", "random")))
    assert_allclose(
        ours[:, 0], np.array(astuple(result().savings("active", "random")))[:, 0]
    )
    assert ours[4, 1] < ours[4, 0] < ours[4, 2]


def test_intervals_pair_the_repeats():
    # However the splits differ, the strategy is 5 labels ahead on each.
    baseline = np.random.default_rng(0).random((8, 1)) + 1 - LABELS / 100
    saved = result(baseline - 0.05, baseline).savings("active", "random")
    assert_allclose(saved.mean_saving, [5, 5, 5])


def test_intervals_cover_the_saving_of_noiseless_curves():
    rng, labels = np.random.default_rng(0), np.arange(1, 12) * 10
    true = np.array([1 / (labels + 8), 1 / labels])[:, None]
    expected = result(*true, labels=labels).savings("active", "random").mean_saving
    covered = 0
    for _ in range(20):
        noisy = true * rng.normal(1, 0.1, (2, 10, 11))
        saved = result(*noisy, labels=labels).savings("active", "random")
        covered += saved.mean_saving.low < expected.value < saved.mean_saving.high
        assert saved.mean_saving.high - saved.mean_saving.low < 2 * expected.value
        assert saved.phases_with_savings.high <= 1
    assert covered >= 17


def test_a_perfect_baseline_divides_nothing_by_zero():
    saved = result([np.zeros(6)] * 2, [np.zeros(6)] * 2).savings("active", "random")
    assert saved.top_error_reduction == (0, 0, 0)


def test_table_prints_and_makes_a_frame():
    table = result([ACTIVE] * 2, [BASELINE] * 2).table("random")
    assert "top-20% error reduction   62.5% (62.5% to 62.5%)" in str(table)
    assert "nan" not in str(result().table("random"))
    frame = pd.DataFrame(table).set_index("strategy")
    assert frame.loc["active", "top_saving_high"] == pytest.approx(235 / 21)
    assert frame.shape == (1, 19)


def test_plot_draws_means_in_their_bands():
    simulation = result([ACTIVE + 0.01, ACTIVE - 0.01], [BASELINE] * 2)
    ax = simulation.plot(ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["active", "random"]
    assert_allclose(ax.lines[0].get_xydata(), np.c_[LABELS, ACTIVE])
    # The standard error is 0.01, and Student's t with one degree of freedom 12.706.
    band = ax.collections[0].get_paths()[0].vertices
    assert band[:, 1].max() == pytest.approx(0.55 + 0.12706, abs=1e-5)
    assert ax.get_ylabel() == "BMAE"
    assert not result().plot(ax=Figure().subplots()).collections


def test_result_pickles_and_says_what_it_holds():
    copy = pickle.loads(pickle.dumps(result()))
    assert "['active', 'random']: 10 to 60 labels" in repr(copy)


def test_unknown_names_are_listed():
    with pytest.raises(ValueError, match=r"name must be one of \('active', 'random'\)"):
        result().savings("lv", "random")
    with pytest.raises(ValueError, match="baseline must be one of"):
        result().table("bmae")
    with pytest.raises(ValueError, match=r"metric must be one of \('bmae',\)"):
        result().plot("auc")
