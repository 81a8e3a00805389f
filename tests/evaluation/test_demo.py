import sys

import pytest

from fastal._cli._main import main
from fastal._evaluation import _demo


def test_the_demo_draws_when_asked(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(_demo, "_REPEATS", 2)
    monkeypatch.setattr(_demo, "_MAX_ERROR", 0.5)
    assert main(["demo", "--plot", str(plot := tmp_path / "curves")]) == 0
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert f"The curves are in {plot}." in capsys.readouterr().out


@pytest.mark.parametrize("command", [["demo"], ["simulate", "x.csv", "--label", "y"]])
@pytest.mark.parametrize(
    ("name", "message"),
    [("a.png", "pip install matplotlib"), ("", "is a folder"), ("a.doc", "Use .png")],
)
def test_a_bad_plot_is_refused_before_the_work(
    command, name, message, tmp_path, capsys, monkeypatch
):
    if name == "a.png":
        monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert main([*command, "--plot", str(tmp_path / name)]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
    assert not any(tmp_path.iterdir())
