"""A folder of images as a pool."""

from collections.abc import Sequence
from pathlib import Path
from types import MappingProxyType

import pyarrow as pa

from fastal._data._folders import images_in
from fastal._tables._source import ID, TableSource
from fastal._validation import warn


class FolderSource(TableSource):
    """An image's id is its path within the folder, so the folder may move."""

    own_id = ID

    def __init__(self, folder: Path, columns: Sequence[str]) -> None:
        """If a model reads one column, the images go by its name."""
        name = columns[0] if len(columns) == 1 and columns[0] != ID else "image"
        self.usual_kinds, images = MappingProxyType({name: "image"}), []
        for image in images_in(folder):
            if image.encode(errors="replace").decode() == image:
                images.append(image)
            else:
                warn(f"{image!a} is left out, since its name is not in UTF-8.")
        cells = {ID: [image.within for image in images], name: list(map(str, images))}
        table = pa.table({k: pa.array(v, pa.string()) for k, v in cells.items()})
        super().__init__([folder], [len(table)], table)

    def place(self, row: int) -> str:
        return str(self.paths[0] / self.column(ID)[row].as_py())
