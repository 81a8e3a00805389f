import subprocess
import sys


def fastal_command(folder, *arguments):
    command = [sys.executable, "-m", "fastal", *arguments]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )


def test_the_demo_writes_its_plot(tmp_path):
    run = fastal_command(tmp_path, "demo")
    assert run.returncode == 0, run.stderr
    assert "labels" in run.stdout
    assert (tmp_path / "fastal-demo.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_with_nowhere_to_go_is_refused(tmp_path):
    run = fastal_command(tmp_path, "demo", "--plot", "missing/plot.png")
    assert run.returncode == 2
    assert "no folder missing" in run.stderr
