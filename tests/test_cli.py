import re
import subprocess
import sys


def fastal_command(folder, *arguments):
    command = [sys.executable, "-m", "fastal", *arguments]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )


def test_the_demo_keeps_its_promise_and_writes_nothing(tmp_path):
    run = fastal_command(tmp_path, "demo")
    assert (run.returncode, run.stderr) == (0, "")
    said = r"asked for (\d+) labels.*at most (\S+)% of all.*In truth (\d+) of 1,797"
    asked, bound, wrong = map(float, re.search(said, run.stdout, re.DOTALL).groups())
    assert asked < 1797 / 3
    assert 100 * wrong / 1797 <= bound <= 5
    assert re.search(r"Bootstrap-LV needed \d+% fewer labels", run.stdout)
    assert not any(tmp_path.iterdir())


def test_a_plot_with_nowhere_to_go_is_refused(tmp_path):
    run = fastal_command(tmp_path, "demo", "--plot", "missing/plot.png")
    assert run.returncode == 2
    assert "no folder missing" in run.stderr
