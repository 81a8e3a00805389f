"""The public class. It imports the rest on use, since that needs the extra."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from fastal._extras import require
from fastal._validation import check_count, check_number

if TYPE_CHECKING:
    from fastal._models._auto import AutoClassifier, AutoRegressor
    from fastal._project._state import State

PathLike: TypeAlias = str | os.PathLike[str]

_LOCK_SECONDS, _LAST_PORT = 600, 65535


def require_extra() -> None:
    """Say how to get the libraries that read and write files, if any is missing."""
    require("A project", "pyarrow", "openpyxl", "chardet", "clevercsv")


class Project:
    """A labelling project in a folder, as the ``fastal`` command keeps it.

    People label rows on a page in the browser, or on *sheets*, the CSV files or
    workbooks in the folder's ``sheets/``. Each call reads the pool and every answer
    anew, and no call changes a sheet.

    Parameters
    ----------
    folder : path
        A folder that ``Project.init`` or ``fastal init`` made.
    progress : bool or None, default=None
        Show bars during long steps; with None, only in a terminal or a notebook.

    Attributes
    ----------
    folder : Path
    """

    #: What ``init`` found in the pool, for the command to print.
    _found: dict[str, Any]

    def __init__(self, folder: PathLike, *, progress: bool | None = None) -> None:
        require_extra()
        from fastal._project._settings import Settings

        self.folder, self._progress = Path(folder), progress
        Settings.read(self.folder)

    @classmethod
    def init(
        cls,
        folder: PathLike,
        pool: PathLike | Iterable[PathLike],
        *,
        id: str | None = None,
        ignore: str | Iterable[str] = (),
        columns: Mapping[str, str] | None = None,
        classes: Iterable[Any] | Mapping[Any, str | None] | None = None,
        classes_file: PathLike | None = None,
        label: str | None = None,
        hints: str | Iterable[str] | Mapping[str, str | None] = (),
        task: str | None = None,
        find: Any = None,
        phrase: str | None = None,
        recall: float | None = None,
        max_error: float | None = None,
        tolerance: float | None = None,
        confidence: float = 0.95,
        strategy: str = "auto",
        embed: bool | PathLike = False,
        embeddings: PathLike | None = None,
        encoding: str | None = None,
        seed: int = 0,
        progress: bool | None = None,
    ) -> Self:
        """Check a pool and start a project for it.

        Parameters
        ----------
        folder : path
            Where the project goes. It is made if need be.
        pool : path or list of paths
            CSV, Parquet, JSON Lines, workbook, RIS or PubMed files. A path may be a
            pattern, such as ``"day-*.csv"``, or a folder of Parquet files, of RIS files
            or of images.
        id : str, optional
            The column that names each row. Without it, rows are known by their order.
        ignore : list of str, optional
            Columns that people may read, but the model may not.
        columns : mapping, optional
            From a column's name to "number", "category", "time", "text", "vector",
            "image" or "ignore". It overrides the guess of what the column holds.
        classes : list or mapping, optional
            The classes or tags that are allowed, which are kept as text. A mapping
            gives each a description, which starts the model if there is ``embed``.
        classes_file : path, optional
            The same from a file: a line such as ``"name: description"`` for each, or a
            table, or JSON.
        label : str, optional
            A column in which some rows have their label already.
        hints : str, list of str or mapping, optional
            Columns of cheap, unreliable labels, such as a language model's. Each is
            ``"COLUMN"`` or ``"COLUMN:CONFIDENCE"``, or a key whose value is the column
            of its confidence or None. The model learns from them, but they never count
            as labels, and are left off sheets.
        task : {"classification", "regression", "multilabel"}, optional
            Whether a label is a class, which is the default, a number or a set of tags.
        find : label, optional
            Search for the rows of this class; in regression, "max" or "min".
        phrase : str, optional
            Words that describe the rows to find. They start the search's ranking.
        recall : float, optional
            The share of that class's rows that the search must prove found; 0.95 unless
            given.
        max_error : float, optional
            Label the whole pool, and prove that at most this share of its labels are
            wrong.
        tolerance : float, optional
            With ``max_error`` in regression: how far off an amount may be.
        confidence : float, default=0.95
            The confidence of either proof.
        strategy : str, default="auto"
            How rows are chosen, such as "random", "uncertainty" or "bootstrap-lv".
        embed : bool, str or path, default=False
            Read texts and images through a pretrained model too: the default ones, or
            one that is named as for ``Embedder``. It is downloaded if need be.
        embeddings : path, optional
            A ``.npy`` matrix with a row for each row of the pool. The model reads it in
            place of the columns.
        encoding : str, optional
            The encoding of text files that are not in Unicode. Without it, each
            file's own is detected.
        seed : int, default=0
            Seeds every random choice.
        progress : bool or None, default=None
            As for the class.

        Returns
        -------
        Project
        """
        require_extra()
        from fastal._project._create import check_is_new, complete, described_classes
        from fastal._project._embedding import model_setting
        from fastal._project._reviews import keep_ids
        from fastal._project._settings import Settings, locate
        from fastal._storage._atomic import make_folder

        check_is_new(folder := Path(folder))
        if not (patterns := _several(pool, "pool")):
            raise ValueError("pool must name at least one file.")
        if not all(isinstance(name, str | os.PathLike) for name in patterns):
            raise TypeError("pool must be the paths of files.")
        if not isinstance(columns, Mapping | None):
            raise TypeError("columns must map names to kinds, as {'zip': 'category'}.")
        if not isinstance(phrase, str | None):
            raise TypeError(f"phrase must be one string, got {phrase!r:.60}.")
        texts = {}
        if classes_file is not None or isinstance(classes, Mapping):
            classes = texts = described_classes(classes, classes_file, encoding)
        settings = Settings(
            [locate(pattern, folder) for pattern in patterns],
            {},
            id=id,
            label=label,
            task=Settings.task if task is None else task,
            classes=None if classes is None else _texts(classes, "classes"),
            descriptions={name: text for name, text in texts.items() if text},
            phrase=phrase,
            embed=model_setting(embed),
            find=None if find is None else str(find),
            recall=_number(recall, "recall"),
            max_error=_number(max_error, "max_error"),
            tolerance=_number(tolerance, "tolerance"),
            confidence=check_number(confidence, "confidence"),
            strategy=strategy,
            embeddings=None if embeddings is None else locate(embeddings, folder),
            encoding=encoding,
            seed=check_count(seed, "seed"),
        )
        ignored = _texts(ignore, "ignore")
        hinted = hints if isinstance(hints, Mapping) else _texts(hints, "hints")
        found = complete(settings, folder, columns or {}, ignored, hinted, progress)
        make_folder(folder / "sheets")
        with _locked(folder):
            check_is_new(folder)
            keep_ids(folder, found.pop("papers"))
            settings.write(folder)
        project = cls(folder, progress=progress)
        project._found = found | {"has_classes_file": classes_file is not None}
        return project

    def next(
        self,
        n: int = 100,
        *,
        audit: int = 0,
        recheck: int = 0,
        by: str | None = None,
        xlsx: bool = False,
    ) -> Path:
        """Write a sheet of the rows to label next.

        Parameters
        ----------
        n : int, default=100
            How many rows to choose. Disputed rows and second opinions count among them.
        audit : int, default=0
            How many random rows to mix in besides, whose labels measure the model.
        recheck : int, default=0
            How many of the likeliest wrong labels to mix in besides. Without ``by``, a
            new answer replaces those that name nobody, and the pool's own label.
        by : str, optional
            The person whose sheet it is, so that its answers are their votes. It may
            hold rows that others have answered, but none that this person has.
        xlsx : bool, default=False
            Write a workbook in place of a CSV file.

        Returns
        -------
        Path
            The new sheet.
        """
        from fastal._project._owners import checked_name
        from fastal._project._sheets import MAX_ROWS

        sizes = check_count(n, "n"), check_count(audit, "audit")
        if not 0 < (total := sum(sizes) + check_count(recheck, "recheck")) <= MAX_ROWS:
            raise ValueError(f"A sheet has 1 to {MAX_ROWS:,} rows, not {total:,}.")
        by = checked_name(by)
        with _locked(self.folder):
            state = self._read(for_a_model=True, by=by)
            from fastal._project._next import Request, write_next

            return write_next(state, Request(n, audit, recheck, by), xlsx=xlsx)

    def label(
        self, *, by: str | None = None, port: int | None = None, browser: bool = True
    ) -> None:
        """Serve a page on which one key labels a row, until Ctrl-C.

        The page's address is the first line that it prints. Only this machine can
        reach it, and the other methods work meanwhile.

        Parameters
        ----------
        by : str, optional
            The name that the page starts with. Without one, it asks each person.
        port : int, optional
            By default, the one that this project had last, or else any that is free.
        browser : bool, default=True
            Open the page in a browser.
        """
        require("The page", "waitress", "PIL")
        from fastal._project._desk._serving import label
        from fastal._project._owners import checked_name

        if port is not None and check_count(port, "port") > _LAST_PORT:
            raise ValueError(f"port must be at most {_LAST_PORT}, not {port}.")
        read = partial(self._read, for_a_model=True)
        label(self.folder, read, checked_name(by), port, browser)

    def status(self, *, plot: PathLike | None = None) -> dict[str, Any]:
        """Return where the work stands, as ``fastal status --json`` prints it.

        Parameters
        ----------
        plot : path, optional
            Also draw the learning curve there or, in a search, the rows found.

        Returns
        -------
        dict
            Whether the goal is ``proved``, the ``error_bound``, the ``labels_needed``,
            the counts ``rows``, ``labeled``, ``pending``, ``skipped``, ``disputed`` and
            ``remaining``, the audit's ``estimates``, the ``labelers``, ``hints`` and
            ``suspects``, the ``next_command``, and more.
        """
        from fastal._project._status import Status

        status = Status(self._read())
        if plot is not None:
            status.plot(Path(plot))
        return status.report()

    def export(self, output: PathLike, *, people: bool = False) -> Path:
        """Write each row's id, ``label``, its ``source`` and the ``confidence`` in it.

        If there is no model yet, or one of the project's files is damaged, it writes
        the labels that people gave, and warns of all that it leaves out.

        Parameters
        ----------
        output : path
            A ``.csv``, ``.parquet``, ``.jsonl``, ``.xlsx`` or ``.ris`` file. One that
            is there already is replaced, unless it is a part of the project or its
            pool.
        people : bool, default=False
            Write only people's labels, with those of rows that have left the pool.

        Returns
        -------
        Path
            The output. ``status`` says what is proved of its labels.
        """
        from fastal._project._export import export

        export(self.folder, Path(output), people=people, progress=self._progress)
        return Path(output)

    def model(self, output: PathLike | None = None) -> "AutoClassifier | AutoRegressor":
        """Return the model that ``status`` measures, and that ``export`` labels with.

        Parameters
        ----------
        output : path, optional
            Also save it there, for ``load_model`` or ``fastal predict``.

        Returns
        -------
        AutoClassifier or AutoRegressor
            It takes a data frame that has the pool's columns, or else its embeddings.
        """
        from fastal._project._model import model_of

        path = None if output is None else self._output(output)
        return model_of(self._read(), path)

    def predict(
        self,
        output: PathLike,
        *,
        labels: bool = False,
        pool: PathLike | Iterable[PathLike] | None = None,
        id: str | None = None,
        embeddings: PathLike | None = None,
    ) -> Path:
        """Write each row's id, the model's answer and its probabilities.

        Parameters
        ----------
        output : path
            As for ``export``, but not ``.ris``.
        labels : bool, default=False
            Add the column ``label``, with the labels that people gave.
        pool : path or list of paths, optional
            Score the rows of these files, in place of the project's. They need the
            columns that the model reads, in any order.
        id : str, optional
            The column that names those rows, if it is not the project's.
        embeddings : path, optional
            Their ``.npy`` matrix, if the project has one.

        Returns
        -------
        Path
            The output.
        """
        from fastal._project._predict import Rows, predict_others, predict_pool
        from fastal._tables._write import check_kind

        check_kind(Path(output))
        path = self._output(output)
        if pool is None and (id or embeddings):
            raise ValueError("--id and --embeddings are for the rows of --pool.")
        if pool is None:
            predict_pool(self._read(), path, labels=labels)
        elif labels:
            raise ValueError("--labels is for the project's own rows, without --pool.")
        else:
            matrix = None if embeddings is None else Path(embeddings)
            predict_others(self._read(), path, Rows(_texts(pool, "pool"), id, matrix))
        return path

    def labels(self) -> dict[str, Any]:
        """Return the label of each row in the pool that has one, by its id.

        Returns
        -------
        dict
            Classes are text, numbers are floats, and tags are frozen sets.
        """
        state = self._read()
        known = state.tally.labels
        return dict(zip(state.ids.at(known), known.values(), strict=True))

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    def _output(self, output: PathLike) -> Path:
        from fastal._project._outputs import check_outside
        from fastal._project._settings import Settings

        check_outside(path := Path(output), self.folder, Settings.read(self.folder))
        return path

    def _read(self, *, for_a_model: bool = False, by: str | None = None) -> "State":
        from fastal._project._settings import Settings

        settings = Settings.read(self.folder)
        source = settings.open_pool(self.folder, self._progress)
        # In a new process the models are slow to import, so the pool is read meanwhile.
        with ThreadPoolExecutor(1) as thread:
            is_needed = for_a_model and not settings.embeddings
            reading = thread.submit(source.read_ahead) if is_needed else None
            from fastal._project._state import State
        if reading is not None:
            reading.result()
        return State(self.folder, settings, source, self._progress, by)


def _several(given: Any, name: str) -> list[Any]:
    if hasattr(given, "columns"):
        raise TypeError(f"{name} cannot be a table. Write it to a file, and name that.")
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _number(given: Any, name: str) -> float | None:
    return None if given is None else check_number(given, name)


def _texts(given: Any, name: str) -> list[str]:
    return list(map(str, _several(given, name)))


def _locked(folder: Path) -> AbstractContextManager[None]:
    from fastal._storage._atomic import locked

    return locked(folder / "sheets", _LOCK_SECONDS)
