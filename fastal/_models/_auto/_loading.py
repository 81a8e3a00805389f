"""Opening a model file."""

import os

from fastal._models._auto._base import DAMAGE, checked_version
from fastal._models._auto._estimators import AutoClassifier, AutoRegressor
from fastal._storage._model_file import read_model
from fastal._storage._state import State
from fastal._text import one_line


def load_model(path: str | os.PathLike[str]) -> AutoClassifier | AutoRegressor:
    """Open a model that its ``save`` method wrote.

    No code in the file is run, and every array is checked before it is used.

    Parameters
    ----------
    path : str or path-like
        The model file.

    Returns
    -------
    AutoClassifier or AutoRegressor
        It gives the answers that the saved model gave. In a data frame it finds its
        columns by name, in any order and among others.

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, or needs a later release.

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
    name = os.fspath(path)
    try:
        state = checked_version(State(read_model(name)))
        if (model := state.part("model")).value("task", str) == "tutored":
            model = model.part("stack")
        if model.value("task", str) == "numbers":
            return AutoRegressor._from_file(state)
        return AutoClassifier._from_file(state)
    except (*DAMAGE, RecursionError) as error:
        cause = one_line(error).rstrip(".")
        raise ValueError(f"{name} cannot be loaded: {cause}.") from error
