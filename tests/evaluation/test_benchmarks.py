"""The machinery behind docs/labels.md."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import gmean

import fastal
from benchmarks.labels import __main__ as command
from benchmarks.labels.curves import arms, runs
from benchmarks.labels.curves.figure import Figure
from benchmarks.labels.lab import Lab
from benchmarks.labels.papers.runs import PROTOCOLS, STRATEGIES, results, savings
from benchmarks.workloads import read_table
from tests.data import mixed_frame


@pytest.fixture
def lab(tmp_path):
    """Return a lab whose only set is a made-up table, with a pool of 1,200 rows."""
    frame, y = mixed_frame(1600)
    (tmp_path / "tabular").mkdir()
    frame = frame.drop(columns="flag").assign(**{"class": y, "target": y})
    frame.to_csv(tmp_path / "tabular" / "car.csv.gz", index=False)
    return Lab(tmp_path, tmp_path / "runs", only=["car"], most_runs=2)


def test_the_page_has_a_block_for_each_of_its_tables():
    blocks = re.findall(r"<!-- /(\S+) -->", command.PAGE.read_text("utf-8"))
    assert sorted(blocks) == sorted(command.ON_PAGE)


def test_a_table_that_is_cut_short_is_printed_but_never_written(tmp_path, capsys):
    words = [str(tmp_path), "stops", "--sets", "good model", "--runs=2", "--jobs=1"]
    command.main(words)
    assert "| good model | 100.0% |" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        command.main([*words, "--write"])


@pytest.mark.parametrize(
    ("worth", "shown", "last"),
    [
        (1.9, "47%", 1200),
        (1.3, "23%", 900),
        (1 / 1.3, "1.3x", 900),
        # Batches 3 to 20 have a geometric mean of 10.1, and the pool holds 40.
        (1000, "≥75%", 1200),
        (1 / 1000, "≥4.0x", 1200),
    ],
)
def test_the_arm_that_is_behind_runs_on(worth, shown, last, lab, monkeypatch):
    def arm(worth):
        def run(data, rows, counts):
            for count in counts:
                yield -np.log(worth * len(rows)), (rows := np.arange(count))

        return run

    monkeypatch.setattr(runs, "errors", lambda _, answer: {"error": answer})
    monkeypatch.setitem(arms.ARMS, "auto", arm(worth))
    monkeypatch.setitem(arms.ARMS, "random", arm(1))
    made = runs.started(lab, ["car"], ["auto", "random"], 2)
    (ratios,) = runs.compared(lab, made, [("car", "random", "error")]).values()
    assert str(Figure.of(ratios)) == shown
    ends = [curves.counts[-1] for curves in made.values()]
    assert ends == ([600, last] if worth > 1 else [last, 600])


def test_a_summary_is_a_bound_only_if_a_bound_could_move_it():
    figures = [Figure(0.1, may_be_lower=True), Figure(0.5), Figure(2.5)]
    assert str(Figure.over(figures, gmean)) == "≥50%"
    assert str(Figure.over(figures, np.median)) == "50%"
    figures[2] = Figure(2.5, may_be_higher=True)
    assert str(Figure.over(figures, gmean)) == "≈50%"


def test_kept_runs_equal_one_simulation_on_the_frame(lab, monkeypatch):
    load, options = PROTOCOLS["tree"]
    options = options | {"n_phases": 3, "max_rows": 200}
    monkeypatch.setitem(PROTOCOLS, "tree", (load, options))
    strategies = {name: STRATEGIES[name] for name in ("random", "Bootstrap-LV")}
    expected = fastal.simulate(
        *read_table(lab.data, "car"), strategies, n_repeats=2, n_jobs=1, **options
    )
    for name in strategies:
        results(lab, "tree", [name])
    (lab.data / "tabular" / "car.csv.gz").unlink()
    kept = results(lab, "tree", list(strategies))["car"]
    assert_array_equal(kept.n_labels, expected.n_labels)
    np.testing.assert_equal(kept.curves, expected.curves)


def test_bootstrap_lv_saves_labels_on_car(data_dir, tmp_path):
    saved = savings(Lab(data_dir, tmp_path, only=["car"]), "tree", "Bootstrap-LV")[
        "car"
    ]
    assert saved.superior
    # The paper has 23.3%.
    assert saved.mean_relative_saving.value == pytest.approx(0.233, abs=0.08)
