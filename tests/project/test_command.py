"""The command, and what a kill, a full disk or a second command may do to a project."""

import errno
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastal import Project
from tests.project.helpers import (
    counts,
    customers,
    fill,
    hand_in,
    ids_in,
    read_csv,
    start,
    write_csv,
)


def test_from_init_to_predict(run, tmp_path):
    assert (
        run("init work --pool pool.csv --id id --ignore town --classes yes no")[0] == 0
    )
    for number, options in enumerate(["-n 30", "-n 10 --audit 20"], 1):
        path = os.path.join("work", "sheets", f"000{number}.csv")
        assert run(f"next work {options}") == (0, f"{path}\n", "")
        fill(tmp_path / path)
    status = json.loads(run("status work --json")[1])
    assert (status["rows"], status["labeled"], status["pending"]) == (200, 60, 0)
    text = run("status work")[1]
    assert "200 rows: 60 labelled" in text
    assert "95% interval" in text
    assert run("predict work -o out.csv") == (0, "out.csv\n", "")
    assert read_csv("out.csv")[0] == ["id", "predicted", "p_no", "p_yes"]


def test_simulate_reports_the_saving(run, tmp_path):
    header, *rows = customers()
    write_csv(
        tmp_path / "all.csv", [[*header, "y"], *([*r, float(r[1]) > 0.5] for r in rows)]
    )
    code, out, _ = run("simulate all.csv --label y --id id --repeats 1 --plot p.png")
    assert code == 0
    assert "For the same brier, Auto needed" in out
    assert "With so few splits, this may be chance" in out
    assert (tmp_path / "p.png").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("init new --pool nothing.csv", "no file at"),
        ("init work --pool pool.csv", "a project already"),
        ("init pool.csv --pool pool.csv --id id", "pool.csv"),
        ("init new --pool pool.csv --id id --ignore twon", "Did you mean 'town'"),
        ("init new --pool pool.csv --id id --strategy randm", "Did you mean 'random'"),
        ("init new --pool pool.csv --id id --classes a b --find c", "not one of"),
        ("init new --pool pool.csv --id id --classes a A", "too alike"),
        ("init new --pool pool.csv --id id --embeddings pool.csv", "not a .npy file"),
        ("init new --pool pool.csv --encoding klingon", "no encoding"),
        ("init new --pool pool.csv --id id --strategy coreset", "text in 'town'"),
        ("init new --pool pool.csv --column x=numbr", "Did you mean 'number'"),
        ("init new --pool pool.csv --column x", "NAME=KIND"),
        ("init new --pool pool.csv --max-error 5", "--max-error must lie between"),
        ("init new --pool pool.csv --max-error 0", "--max-error must lie between"),
        ("init new --pool pool.csv --max-error few", "such as 0.05 or 5%"),
        ("init new --pool pool.csv --max-error nan", "finite"),
        ("init new --pool pool.csv --max-error .1 --confidence 95", "--confidence"),
        ("init new --pool pool.csv --max-error .1 --find yes", "one goal"),
        ("init new --pool pool.csv --max-error .1 --tolerance 2", "are amounts"),
        ("init new --pool pool.csv --max-error .1 --task regression", "--tolerance"),
        ("init new --pool pool.csv --tolerance 2 --task regression", "--max-error"),
        ("init new --pool pool.csv --confidence 0.9", "needs a goal"),
        ("init new --pool pool.csv --recall 0.9", "--recall needs --find"),
        ("init new --pool pool.csv --find yes --recall 90", "--recall must lie"),
        ("export nowhere -o out.csv", "not a project"),
        ("export work -o out.ods", "must end in"),
        ("model work -o m.fastal", "no model until"),
        ("predict nowhere -o out.csv", "not a project or a model file"),
        ("predict pool.csv -o out.csv", "--pool FILE"),
        ("predict pool.csv --pool pool.csv -o out.csv", "not a model file"),
        ("predict work --pool pool.csv --labels -o out.csv", "own rows"),
        ("predict work --id id -o out.csv", "rows of --pool"),
        ("next nowhere", "not a project"),
        ("next work -n -1", "at least 0"),
        ("next work -n many", "invalid int"),
        ("status work --plot p.png", "needs a labelled audit"),
        ("predict work -o missing/out.csv", "no folder"),
        ("simulate pool.csv --label x", "--task regression"),
    ],
)
def test_a_mistake_gives_one_line(run, tmp_path, line, message):
    start(tmp_path)
    code, out, err = run(line)
    assert (bool(code), out, err.count("\n")) == (True, "", 1)
    assert message in err


def test_no_escape_code_reaches_the_terminal(run, tmp_path):
    project = start(tmp_path, classes=None)
    hand_in(project, "a.csv", ["000001", "\x1b[2J"], ["\x1b]0;x\x07\x9b", "no"])
    shown = run("status work")[1] + run("status work --json")[1]
    assert "2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fastal", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert "numpy" not in done.stderr


def test_commands_at_once_share_no_row(tmp_path):
    folder = start(tmp_path).folder
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(lambda _: Project(folder).next(10, audit=2), range(4)))
    assert len({own for path in paths for own in ids_in(path)}) == 48


@pytest.mark.parametrize("step", range(3))
def test_a_kill_or_a_full_disk_at_any_write_loses_nothing(tmp_path, monkeypatch, step):
    project = start(tmp_path)
    given = fill(project.next(20))
    steps, replace = iter(range(3)), os.replace

    def failing(source, target):
        if next(steps) == step:
            # The copy is what a kill would leave: nothing has been tidied away.
            ignore = shutil.ignore_patterns(".lock")
            shutil.copytree(project.folder, tmp_path / "killed", ignore=ignore)
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", failing)
        with pytest.raises(OSError, match="No space left"):
            project.next(10, audit=5)
    for survivor in project, Project(tmp_path / "killed"):
        assert survivor.labels() == given
        assert counts(survivor) == [20, 0, 0, 0]
        assert len(set(ids_in(survivor.next(10, audit=5))) - set(given)) == 15
        assert survivor.status()["audit"]["rows"] == 5
