import re
import sys
from pathlib import Path

import pytest

from fastal._extras import require

ROOT = Path(__file__).parents[1]


def test_the_command_names_the_missing_packages(monkeypatch):
    for module in "openpyxl", "pyarrow":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"pip install openpyxl pyarrow$"):
        require("A project", "numpy", "openpyxl", "pyarrow")


def test_nothing_says_to_install_fastal_from_an_index():
    paths = ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("fastal/**/*.py")
    for path in paths:
        assert not re.search(r"pip install \W?fastal", path.read_text("utf-8")), path
