"""The model file: a ZIP archive of ``model.json`` and the ``.npy`` arrays it names."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fastal._storage._atomic import replacing
from fastal._storage._state import Plain

_FORMAT, _INDEX, _ARRAY = "fastal model", "model.json", "$array"
_ZIP_START, _NAME_AT = b"PK\x03\x04", 30
_DAMAGE = (
    *(zipfile.BadZipFile, EOFError, OSError, NotImplementedError, RuntimeError),
    *(KeyError, MemoryError, OverflowError, TypeError, ValueError),
)


def write_model(path: str | os.PathLike[str], state: Plain) -> None:
    """Write a state, whole or not at all. The same state gives the same bytes."""
    arrays: list[Any] = []

    def name_array(array: Any) -> Plain:
        if not isinstance(array, np.ndarray):
            raise TypeError(f"A model file cannot hold {array!r:.60}.")
        arrays.append(array)
        return {_ARRAY: f"{len(arrays)}.npy"}

    index = json.dumps({"format": _FORMAT} | state, default=name_array, indent=1)
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.is_file() and target.stat().st_size and not _is_model(target):
        raise FileExistsError(
            f"{target} is not a model file, and may hold labels or data. Save the "
            "model to another path, or delete that file."
        )
    with replacing(target) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), index)
        for number, array in enumerate(arrays, 1):
            entry = zipfile.ZipInfo(f"{number}.npy")
            with archive.open(entry, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _is_model(path: Path) -> bool:
    # The first entry's name stands at a fixed place, even in a file that is cut short.
    with path.open("rb") as file:
        start = file.read(_NAME_AT + len(_INDEX))
    return start.startswith(_ZIP_START) and start[_NAME_AT:] == _INDEX.encode()


def read_model(path: str | os.PathLike[str]) -> Plain:
    """Return the state in a file, whose parts are yet to be checked."""
    with open(os.path.expanduser(path), "rb") as file:
        if file.read(len(_ZIP_START)) != _ZIP_START:
            raise ValueError("it is not a model file of fastal's")
        try:
            with zipfile.ZipFile(file) as archive:
                state = _read(archive) if _INDEX in archive.namelist() else None
        except _DAMAGE as error:
            raise ValueError(f"it is damaged or cut short ({error})") from error
    if not isinstance(state, dict) or state.pop("format", None) != _FORMAT:
        raise ValueError("it is not a model file of fastal's")
    return state


def _read(archive: zipfile.ZipFile) -> Any:
    entries = {entry.filename: entry for entry in archive.infolist()}

    def contents(name: str) -> bytes:
        # Nothing is packed or read twice, so a small file cannot fill the memory.
        entry = entries.pop(name)
        if entry.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} is compressed")
        return archive.read(entry)

    def fetch_array(values: Plain) -> Any:
        if _ARRAY not in values:
            return values
        member = io.BytesIO(contents(values[_ARRAY]))
        return np.lib.format.read_array(member, allow_pickle=False)

    return json.loads(contents(_INDEX), object_hook=fetch_array)
