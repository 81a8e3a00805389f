"""The command that fills docs/speed.md."""

import re

import pytest

from benchmarks.harness import write_table
from benchmarks.speed.__main__ import PAGE, TABLES, main
from benchmarks.speed._setting import Setting
from benchmarks.speed.cluster import Cost, billion


def test_the_page_has_one_place_for_each_table():
    places = re.findall(r"<!-- (\w+) -->.*?<!-- /\1 -->", PAGE.read_text("utf-8"), re.S)
    assert sorted(places) == sorted([*TABLES, "billion"])


def test_a_table_replaces_only_its_own_block(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("a\n<!-- x -->\nold\n<!-- /x -->\n<!-- y -->\nkept\n<!-- /y -->\n")
    Setting(tmp_path, False, page).report("x", iter([{"k": "1"}, {"m": r"\2"}]))
    assert page.read_text() == (
        "a\n<!-- x -->\n| k | m |\n| --- | --- |\n| 1 |  |\n|  | \\2 |\n<!-- /x -->\n"
        "<!-- y -->\nkept\n<!-- /y -->\n"
    )
    with pytest.raises(ValueError, match="no place for the table"):
        write_table(page, "z", [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--quick", "--write"], "not allowed with"), (["round"], "no table is named")],
)
def test_bad_arguments_are_refused(arguments, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main([str(tmp_path), *arguments])
    assert message in capsys.readouterr().err


def test_a_failed_table_is_named_and_the_next_still_runs(tmp_path, capfd):
    before = PAGE.read_bytes()
    # The first needs a data set that this folder lacks.
    with pytest.raises(SystemExit, match=r"failed: steps$"):
        main([str(tmp_path), "--quick", "steps", "early_stop"])
    assert re.search(
        r"^\| 10 trees, noisy .* \d\.\d+ \|$", capfd.readouterr().out, re.M
    )
    assert PAGE.read_bytes() == before


def test_the_calculation_scales_the_measured_costs():
    # Two workers share 2 million rows, so a hundred each have ten times their rows.
    first, step, tiny = Cost(3, 0, 0), Cost(0.09, 0, 16e3), Cost(0.04, 0, 0)
    rows = billion(2_000_000, first, step, tiny, cache=188)
    assert [row["calculated"] for row in rows] == [
        "7.0 GB a worker",
        "30 s",
        "2.5 s",  # 10 x 0.05 s on the workers, and 400 x 5 ms on the scheduler
        "0.8 MB",
    ]
