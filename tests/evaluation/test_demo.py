import re
import sys

import pytest

from fastal._evaluation import _demo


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
