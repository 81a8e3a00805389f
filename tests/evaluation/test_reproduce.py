import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastal
from benchmarks.reproduce import __main__ as command
from benchmarks.reproduce._lab import PROTOCOLS, Lab
from benchmarks.workloads import read_table
from tests.data import mixed_frame


def test_every_table_has_a_filled_block():
    pages = "".join(page.read_text(encoding="utf-8") for page in command.PAGES)
    for name in command.TABLES:
        assert pages.count(f"<!-- {name} -->\n| ") == 1
        assert pages.count(f"|\n<!-- /{name} -->") == 1


def test_stored_runs_equal_one_simulation_on_the_frame(tmp_path, monkeypatch):
    frame, y = mixed_frame(200)
    (tmp_path / "tabular").mkdir()
    frame = frame.drop(columns="flag").assign(**{"class": y, "target": y})
    frame.to_csv(tmp_path / "tabular" / "mixed.csv.gz", index=False)
    load, options = PROTOCOLS["tree"]
    options = options | {"n_phases": 3, "n_repeats": 2}
    monkeypatch.setitem(PROTOCOLS, "tree", (load, options))
    strategies = {
        "random": fastal.RandomSampling(),
        "Bootstrap-LV": fastal.BootstrapLV(),
    }
    expected = fastal.simulate(
        *read_table(tmp_path, "mixed"), strategies, n_jobs=1, **options
    )

    lab = Lab(tmp_path, tmp_path / "runs", 1)
    for name in strategies:
        lab.run("tree", "mixed", [name])
    (tmp_path / "tabular" / "mixed.csv.gz").unlink()
    stored = lab.run("tree", "mixed", list(strategies))
    assert_array_equal(stored.n_labels, expected.n_labels)
    for name in strategies:
        np.testing.assert_equal(stored.curves[name], expected.curves[name])


def test_bootstrap_lv_saves_labels_on_car(data_dir, tmp_path):
    savings = Lab(data_dir, tmp_path, 1).savings("tree", "Bootstrap-LV", sets=["car"])
    assert savings["car"].superior
    # The paper has 23.3%.
    assert savings["car"].mean_relative_saving.value == pytest.approx(0.233, abs=0.08)
