import re
import sys

import numpy as np
import pytest

from fastal._evaluation import Simulation, _demo


@pytest.mark.parametrize("has_matplotlib", [True, False])
def test_demo(has_matplotlib, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_demo, "_REPEATS", 1)
    if not has_matplotlib:
        monkeypatch.setitem(sys.modules, "matplotlib", None)
    plot = tmp_path / "curves.png"
    _demo.demo(plot)
    printed = capsys.readouterr().out
    lines = dict(re.findall(r"^(\S.*?) +\d+\.\d% +(0\.\d+)", printed, re.MULTILINE))
    assert len(lines) == 4
    assert float(lines["Auto"]) < float(lines["random rows, one tree"])
    assert len(re.findall(r"\d%$", printed, re.MULTILINE)) == 2
    assert plot.exists() == has_matplotlib == ("install matplotlib" not in printed)


def test_a_strategy_that_ends_worse_saves_nothing():
    curves = {"Auto": [0.5, 0.2, 0.2, 0.2], _demo._MODEL: [0.5, 0.4, 0.2, 0.1]}
    curves = {name: {"brier": np.array([curve])} for name, curve in curves.items()}
    assert _demo._saved(Simulation(np.array([10, 20, 30, 40]), curves), "Auto") == -0.25
