"""Results that do not depend on fastal, kept on disk from run to run."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


def kept(folder: Path | None, key: tuple[Any, ...], work: Callable[[], Any]) -> Any:
    """Return the JSON value that ``work`` gives, or gave before under this key."""
    if folder is None:
        return work()
    path = folder / ("-".join(map(str, key)).replace("/", "_") + ".json")
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())
