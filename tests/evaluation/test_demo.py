import re
import sys

import pytest

from fastal._evaluation import _demo


@pytest.mark.parametrize("has_matplotlib", [True, False])
def test_demo(has_matplotlib, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_demo, "_REPEATS", 2)
    if not has_matplotlib:
        monkeypatch.setitem(sys.modules, "matplotlib", None)
    plot = tmp_path / "curves.png"
    _demo.demo(plot)
    printed = capsys.readouterr().out
    assert re.search(r"Bootstrap-LV saved -?\d+ labels", printed)
    assert plot.exists() == has_matplotlib == ("install matplotlib" not in printed)
