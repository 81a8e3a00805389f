import pytest

from fastal._tables import _delimited


@pytest.fixture(params=["csv", "arrow"])
def parser(request, monkeypatch):
    """Run the test once as for small files, and once as for large ones."""
    if request.param == "arrow":
        monkeypatch.setattr(_delimited, "_ARROW_BYTES", 0)
