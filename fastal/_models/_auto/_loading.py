"""Opening a model file."""

import os

from fastal._embedders import Embedder, check_embedder
from fastal._models._auto._base import DAMAGE, checked_version
from fastal._models._auto._estimators import AutoClassifier, AutoRegressor
from fastal._storage._model_file import read_model
from fastal._storage._state import State
from fastal._text import one_line


def load_model(
    path: str | os.PathLike[str], *, embedder: Embedder | None = None
) -> AutoClassifier | AutoRegressor:
    """Open a model that its ``save`` method wrote.

    No code in the file is run, and every array is checked before it is used.

    Parameters
    ----------
    path : str or path-like
        The model file.
    embedder : Embedder, optional
        For a model that was fitted with one. By default it is the pretrained model that
        the file names, which is downloaded if need be. Pass one if that was a function,
        or is now in another folder.

    Returns
    -------
    AutoClassifier or AutoRegressor
        It gives the answers that the saved model gave. In a data frame it finds its
        columns by name, in any order and among others.

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, or needs a later release, or if the
        embedder is not the one that the model was fitted with.

    Examples
    --------
    >>> import fastal, pathlib, tempfile
    >>> texts = ["cheap pills", "lunch at noon", "cheap watches", "lunch is late"]
    >>> model = fastal.AutoClassifier().fit(texts, ["spam", "ham", "spam", "ham"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(path := pathlib.Path(folder, "spam.fastal"))
    ...     fastal.load_model(path).predict(["cheap shoes"]).tolist()
    ['spam']
    """
    name, embedder = os.fspath(path), check_embedder(embedder)
    try:
        state = checked_version(State(read_model(name)))
        if (model := state.part("model")).value("task", str) == "tutored":
            model = model.part("stack")
        is_regressor = model.value("task", str) == "numbers"
        kind = AutoRegressor if is_regressor else AutoClassifier
        loaded = kind._from_file(state, embedder)
    except (*DAMAGE, RecursionError) as error:
        cause = one_line(error).rstrip(".")
        raise ValueError(f"{name} cannot be loaded: {cause}.") from error
    if embedder is not None and not loaded._encoder.embedded:
        raise ValueError(f"{name} was fitted with no embedder. Leave embedder= out.")
    for part in loaded._encoder.embedded:
        if part.embedder is None:
            raise ValueError(
                f"{name} needs the embedder {part.mark}, which a file cannot hold. "
                "Pass it again: load_model(path, embedder=fastal.Embedder(...))."
            )
        try:
            part.embedder._reader(part.kind, part.mark, anew=True)
        except FileNotFoundError as error:
            if embedder is not None:
                raise
            raise FileNotFoundError(
                f"{name} needs the pretrained model that was in {part.mark.name}. Say "
                "where it is now, with embedder= or the command's --embed."
            ) from error
    return loaded
