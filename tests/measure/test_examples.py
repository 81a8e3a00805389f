"""The two examples, on small made-up files."""

import re

import pandas as pd
import pytest

from tests.data import table
from tests.measure.test_search import TEXTS, y
from tests.test_docs import run_example


def test_screen_papers(tmp_path):
    papers = pd.DataFrame({"title": TEXTS, "abstract": TEXTS, "label": y})
    papers[:300].to_csv(tmp_path / "papers.csv")
    output = run_example("screen_papers", tmp_path, "papers.csv")
    assert int(re.search(r"(\d+) papers unread", output)[1]) > 0
    assert float(re.search(r"true recall is ([\d.]+)%", output)[1]) >= 95


def test_learning_curve(tmp_path):
    pytest.importorskip("matplotlib")
    X, labels = table(1200)
    pd.DataFrame(X).assign(**{"class": labels}).to_csv(tmp_path / "x.csv", index=False)
    output = run_example("learning_curve", tmp_path, "x.csv", "curve.png")
    assert len(re.findall(r"\(0\.\d+ to [\d.]+\)", output)) == 5
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
