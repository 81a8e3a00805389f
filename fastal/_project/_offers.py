"""What went out on each sheet, which people can then edit as they please."""

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fastal._project._ids import PoolIds
from fastal._project._settings import conforms, read_json, write_json
from fastal._storage._atomic import make_folder, replace, share
from fastal._validation import Positions

_WAY_OUT = (
    "Restore it from a backup, or delete it. It holds no label, but without it an "
    "audit on its sheet may count as ordinary labels."
)


@dataclass
class Offer:
    """The note that is written once, just before its sheet."""

    #: In the order chosen. The sheet is shuffled if some are for an audit.
    ids: list[str]
    audit: list[str] = field(default_factory=list)
    #: How many answers each disputed row had when it was offered again.
    again: dict[str, int] = field(default_factory=dict)
    marks: list[list[Any]] = field(default_factory=list)
    #: The learner's random draws so far, and the list of ids that they count in.
    sampling: dict[str, Any] | None = None
    pool: str | None = None


class Offers:
    """The folder of those notes."""

    def __init__(self, project: Path) -> None:
        self._folder = project / "offers"
        paths = (p for p in self._folder.glob("*.json") if p.stem.isdecimal())
        self.by_number = {int(path.stem): _read(path) for path in paths}
        self.by_number = dict(sorted(self.by_number.items()))

    def path(self, number: int) -> Path:
        """Return where a sheet's note is."""
        return self._folder / f"{number:04}.json"

    def damaged_draws(self, cause: str) -> ValueError:
        """Return the error for random draws that cannot be read."""
        drawn = [str(self.path(n)) for n, x in self.by_number.items() if x.sampling]
        return ValueError(
            f"The random draws in {drawn[-1]} {cause}. Restore them from a backup. Or "
            'set "sampling" to null in that file, which keeps every label, but takes '
            "the rows that it drew for ordinary ones."
        )

    def add(self, number: int, offer: Offer, ids: PoolIds) -> Path:
        """Write a note, and the pool's ids if it needs them and they are new."""
        make_folder(self._folder)
        if offer.sampling is not None:
            offer.pool = ids.digest
            if not (path := self._ids_path(offer.pool)).exists():
                pq.write_table(
                    pa.table({"id": ids.text}),
                    data := pa.BufferOutputStream(),
                    use_dictionary=False,
                    column_encoding="DELTA_BYTE_ARRAY",
                    compression="zstd",
                )
                replace(path, data.getvalue())
                share(path)
        write_json(path := self.path(number), vars(offer))
        return path

    def sampling(self, ids: PoolIds) -> tuple[dict[str, Any], Positions | None] | None:
        """Return the latest draws and, if the pool has changed, where its rows went."""
        for offer in reversed(self.by_number.values()):
            if offer.sampling is None:
                continue
            if offer.pool == ids.digest:
                return offer.sampling, None
            path = self._ids_path(offer.pool)
            try:
                old = pq.ParquetFile(path).read()["id"].cast(pa.large_string())
            except (OSError, KeyError, pa.ArrowException):
                cause = f"need {path}, which is missing or damaged"
                raise self.damaged_draws(cause) from None
            return offer.sampling, ids.moved(old)
        return None

    def _ids_path(self, digest: str | None) -> Path:
        return self._folder / f"ids-{re.sub('[^0-9a-f]', '', digest or '')}.parquet"


def _read(path: Path) -> Offer:
    content = read_json(path, _WAY_OUT)
    kinds = {part.name: part.type for part in fields(Offer)}
    if "ids" not in content or not all(
        name in kinds and conforms(value, kinds[name])
        for name, value in content.items()
    ):
        raise ValueError(f"{path} is damaged. {_WAY_OUT}")
    return Offer(**content)
