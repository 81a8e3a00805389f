"""What went out on each sheet, which people can then edit as they please."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from fastal._project._ids import PoolIds
from fastal._project._json_files import conforms, read_json, write_json
from fastal._project._owners import Owners
from fastal._storage._atomic import make_folder, replace_shared
from fastal._validation import OnFault, Positions, refuse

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
    #: How many answers each row had that was offered again.
    again: dict[str, int] = field(default_factory=dict)
    marks: list[list[Any]] = field(default_factory=list)
    #: The learner's random draws so far, and the list of ids that they count in.
    sampling: dict[str, Any] | None = None
    pool: str | None = None
    #: The file of the answers that a proof is about, which ``sampling`` leaves out.
    answers: str | None = None
    #: Whether a search had found nothing yet, so that the rows came at random.
    blind: bool = False
    #: The person whose sheet it is.
    by: str | None = None
    #: Those of ``again`` whose labels were suspected.
    recheck: list[str] = field(default_factory=list)


@dataclass
class PageNote:
    """The page's one note, which is replaced before any further row is shown."""

    #: Tells this project from any other, for a browser that keeps unsent answers.
    project: str = field(default_factory=partial(secrets.token_hex, 8))
    #: The latest sheet when it was written.
    after: int = 0
    #: The ids that are chosen and unanswered, and who holds each, if anyone.
    out: dict[str, str | None] = field(default_factory=dict)
    #: Those that are out for a second opinion.
    again: list[str] = field(default_factory=list)
    #: Those that a search offered before it had found anything.
    blind: list[str] = field(default_factory=list)
    #: In the order of their buttons.
    classes: list[str] = field(default_factory=list)
    #: The labels, value and limits of each figure that the page has shown.
    curve: list[list[float]] = field(default_factory=list)
    #: As in an `Offer`.
    sampling: dict[str, Any] | None = None
    pool: str | None = None
    answers: str | None = None


Note = TypeVar("Note", Offer, PageNote)


class Offers:
    """The folder of those notes."""

    def __init__(self, project: Path, on_fault: OnFault = refuse) -> None:
        self._folder = project / "offers"
        self.by_number: dict[int, Offer] = {}
        self.page, self.page_path = PageNote(), self._folder / "page.json"
        for path in [*note_files(project), *self._folder.glob(self.page_path.name)]:
            try:
                if path == self.page_path:
                    self.page = _read(path, PageNote, "project")
                else:
                    self.by_number[int(path.stem)] = _read(path, Offer, "ids")
            except (OSError, ValueError) as error:
                on_fault(error)
        #: Every id that has been on a sheet.
        self.ids = {own for offer in self.by_number.values() for own in offer.ids}

    @property
    def latest(self) -> int:
        """The number of the latest sheet."""
        return max([self.page.after, *self.by_number])

    def owners(self, others: Iterable[str | None]) -> Owners:
        """Return the people who have had a sheet, and these others."""
        return Owners({n: x.by for n, x in self.by_number.items() if x.by}, others)

    def path(self, number: int) -> Path:
        """Return where a sheet's note is."""
        return self._folder / f"{number:04}.json"

    def damaged_draws(self, cause: str) -> ValueError:
        """Return the error for random draws that cannot be read."""
        return ValueError(
            f"The random draws in {self._drawn()[-1][0]} {cause}. Restore them from a "
            'backup. Or set "sampling" to null in that file, which keeps every label, '
            "but takes the rows that it drew for ordinary ones."
        )

    def add(self, path: Path, offer: Offer | PageNote, ids: PoolIds) -> Path:
        """Write a note, and those of the files that it names which are new."""
        make_folder(self._folder)
        if offer.sampling is not None:
            offer.pool = ids.digest
            offer.sampling, offer.answers = self._without_answers(offer.sampling)
            if not (listed := self._ids_path(offer.pool)).exists():
                pq.write_table(
                    pa.table({"id": ids.text}),
                    data := pa.BufferOutputStream(),
                    use_dictionary=False,
                    column_encoding="DELTA_BYTE_ARRAY",
                    compression="zstd",
                )
                replace_shared(listed, data.getvalue())
        write_json(path, vars(offer))
        return path

    def sampling(self, ids: PoolIds) -> tuple[dict[str, Any], Positions | None] | None:
        """Return the latest draws and, if the pool has changed, where its rows went."""
        for _, offer in self._drawn()[-1:]:
            assert offer.sampling is not None
            sampling = self._with_answers(offer.sampling, offer.answers)
            if offer.pool == ids.digest:
                return sampling, None
            path = self._ids_path(offer.pool)
            try:
                old = pq.ParquetFile(path).read()["id"].cast(pa.large_string())
            except (OSError, KeyError, pa.ArrowException):
                cause = f"need {path}, which is missing or damaged"
                raise self.damaged_draws(cause) from None
            return sampling, ids.moved(old)
        return None

    def _drawn(self) -> list[tuple[Path, Offer | PageNote]]:
        """Return the notes that hold random draws, the latest last."""
        notes: list[tuple[Path, Offer | PageNote]]
        notes = [(self.path(n), offer) for n, offer in self.by_number.items()]
        n_earlier = sum(n <= self.page.after for n in self.by_number)
        notes.insert(n_earlier, (self.page_path, self.page))
        return [(path, note) for path, note in notes if note.sampling is not None]

    def _without_answers(
        self, sampling: dict[str, Any]
    ) -> tuple[dict[str, Any], str | None]:
        """Store a proof's answers, which are long and the same for many sheets."""
        proof = dict(sampling.get("proof") or {})
        if not proof.get("answers"):
            return sampling, None
        data = proof.pop("answers").encode("ascii")
        if self._answers(digest := _digest(data)) is None:
            replace_shared(self._answers_path(digest), data)
        return sampling | {"proof": proof}, digest

    def _with_answers(
        self, sampling: dict[str, Any], digest: str | None
    ) -> dict[str, Any]:
        if digest is None or not isinstance(proof := sampling.get("proof"), dict):
            return sampling
        if (answers := self._answers(digest)) is None:
            path = self._answers_path(digest)
            raise self.damaged_draws(f"need {path}, which is missing or damaged")
        return sampling | {"proof": proof | {"answers": answers}}

    def _answers(self, digest: str) -> str | None:
        with suppress(FileNotFoundError):
            if _digest(data := self._answers_path(digest).read_bytes()) == digest:
                return data.decode("ascii")
        return None

    def _answers_path(self, digest: str) -> Path:
        return self._folder / f"answers-{_as_name(digest)}.txt"

    def _ids_path(self, digest: str | None) -> Path:
        return self._folder / f"ids-{_as_name(digest)}.parquet"


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _as_name(digest: str | None) -> str:
    return re.sub("[^0-9a-f]", "", digest or "")


def note_files(project: Path) -> list[Path]:
    """Return the sheets' notes, in their order."""
    paths = (p for p in (project / "offers").glob("*.json") if p.stem.isdecimal())
    return sorted(paths, key=lambda path: int(path.stem))


def _read(path: Path, kind: type[Note], needed: str) -> Note:
    content = read_json(path, _WAY_OUT)
    kinds = {part.name: part.type for part in fields(kind)}
    if needed not in content or not all(
        name in kinds and conforms(value, kinds[name])
        for name, value in content.items()
    ):
        raise ValueError(f"{path} is damaged. {_WAY_OUT}")
    return kind(**content)
