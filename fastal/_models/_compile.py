"""Fitted tree models, predicted by the native scan."""

import copy
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from fastal._data import local_pool
from fastal._models._estimators import is_fitted, is_regression
from fastal._models._forest import ForestModel, split_members
from fastal._models._generic import GenericModel
from fastal._models._kinds import as_committee, as_model
from fastal._models._model import Model, unfreeze
from fastal._parallel import thread_count
from fastal._selection import map_blocks
from fastal._validation import Floats, check_count


class CompiledTrees:
    """Fitted trees, as ``compile_trees`` returns them.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The label of each column of ``predict_proba``. It is empty for a regressor.
    """

    def __init__(self, model: Any, n_jobs: int | None) -> None:
        self._n_jobs, self._majority = n_jobs, _commonest_class(model)
        self._model: Any = None
        if forest := ForestModel.adopt(model):
            self._compiled: Model = forest
            self.classes_: Any = forest.classes.copy()
        else:
            # Otherwise refitting the user's model would change this one.
            self._take(copy.deepcopy(model))

    def _take(self, model: Any) -> None:
        listed = isinstance(model, list)
        self._compiled = as_committee(model) if listed else as_model(model)
        self._model = model
        self.classes_ = copy.copy(getattr(model, "classes_", self._compiled.classes))

    def __repr__(self) -> str:
        return f"<CompiledTrees: {self._compiled.route}>"

    def __getstate__(self) -> dict[str, Any]:
        # A forest is stored as its arrays, and any other model as its library has it.
        return {
            "_n_jobs": self._n_jobs,
            "_majority": self._majority,
            "_model": self._model,
            "_forest": getattr(self._compiled, "forest", None),
            "classes_": self.classes_,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._n_jobs, self._majority = state["_n_jobs"], state["_majority"]
        self._model, self.classes_ = state["_model"], state["classes_"]
        if state["_forest"]:
            self._compiled = ForestModel(state["_forest"])
        else:
            self._take(self._model)

    def predict_proba(self, X: Any) -> Floats:
        """Return the class probabilities: of a forest or a list, the members' mean.

        Parameters
        ----------
        X : array-like, sparse matrix or frame of shape (n_rows, n_features)
            Rows as the model takes them.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        self._check_classes("predict_proba")
        if isinstance(self.classes_, list) or isinstance(self._compiled, GenericModel):
            return self._model.predict_proba(_unmasked(X))  # may have several outputs
        return self._reduce(X, "proba")

    def predict(self, X: Any) -> NDArray[Any]:
        """Return each row's likeliest label or, for a regressor, its number.

        Parameters
        ----------
        X : array-like, sparse matrix or frame of shape (n_rows, n_features)
            Rows as the model takes them.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        if not self._compiled.concurrent:
            return self._compiled.predict(_unmasked(X))
        if not len(self.classes_):
            return self._reduce(X, "mean")
        return self._compiled.likeliest(self._reduce(X, "proba"))

    def _reduce(self, X: Any, measure: str) -> Floats:
        n_threads = thread_count(self._n_jobs)
        return self._compiled.reduce(_unmasked(X), measure, n_threads=n_threads)

    def _check_classes(self, method: str) -> None:
        if not len(self.classes_):
            raise TypeError(
                f"{method} needs a classifier. For a regressor use predict."
            )

    def local_variance(self, X: Any, *, majority: int | None = None) -> Floats:
        """Return how much the trees disagree, as ``fastal.local_variance`` measures it.

        Parameters
        ----------
        X : array-like, sparse matrix or frame of shape (n_rows, n_features)
            Rows as the model takes them.
        majority : int, optional
            The position in ``classes_`` of the class to leave out. By default it is
            the class that weighs most in the trees' training samples. Boosters do not
            record that, so they need it to be given.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        self._check_classes("local_variance")
        if isinstance(self.classes_, list):
            raise TypeError("local_variance needs a model with a single output.")
        if majority is None and (majority := self._majority) is None:
            raise ValueError(
                "This model does not record how common its classes are: pass majority, "
                "the position of the commonest one in classes_."
            )
        if check_count(majority, "majority") >= len(self.classes_):
            raise ValueError(
                f"majority must be a position in classes_, which has "
                f"{len(self.classes_)} labels; got {majority}."
            )
        members = self._compiled.members()
        if members is None and hasattr(self._model, "tree_"):
            members = as_committee([self._model])
        if members is None:
            raise TypeError(
                "local_variance needs a tree, a forest, a bagged model or a list of "
                f"models, got {type(self._model).__name__}."
            )
        reduce = partial(
            members.reduce, measure="local_variance", majority=int(majority)
        )
        if members.concurrent:
            return reduce(X, n_threads=thread_count(self._n_jobs))
        blocks = map_blocks(local_pool(X), members.by_blocks(reduce), 1)
        return np.concatenate([np.empty(0), *blocks])


def compile_trees(model: Any, *, n_jobs: int | None = -1) -> CompiledTrees:
    """Turn fitted trees into a model that gives the same predictions much faster.

    Rows are routed exactly as the model's library routes them. A model that the scan
    cannot represent is called through its own methods; the result's repr says so.

    Parameters
    ----------
    model : fitted classifier or regressor, or list of them
        A decision tree, extra tree, random forest, extra trees, bagged trees, PET or
        bagged PETs; or a HistGradientBoosting, GradientBoosting, LightGBM, XGBoost or
        CatBoost estimator. It may be frozen, or end a Pipeline. The members of a list
        may know different classes. Refitting the model does not change the result.
    n_jobs : int, default=-1
        Threads; -1 is all usable cores. Predictions do not depend on it.

    Returns
    -------
    CompiledTrees
        An object with ``predict(X)``, ``predict_proba(X)``,
        ``local_variance(X, *, majority=None)`` and ``classes_``. It can be pickled.

    Notes
    -----
    **What is covered.** The scan handles missing values, categories, early stopping,
    DART and the usual objectives, but not those for ranking or survival. A subclass is
    covered if it replaces no method that prediction may use. Libraries change how they
    store their trees, so every booster is also compared with its own answers on 32
    made-up rows. These are left to the model's own methods:

    - scikit-learn's trees with several outputs or ``categorical_features``, a loss with
      a link function of its own, and an ``init`` that is not a constant.
    - LightGBM's ``linear_tree`` and ``pred_early_stop``, and its classifiers with a
      custom objective.
    - XGBoost's ``gblinear``, several outputs and vector leaves, and category names that
      are not ASCII, unless its release stores them as UTF-8.
    - CatBoost's categorical, text and embedding features, and a probability threshold.
    - Unusual rows for a booster, such as a frame with other names or other categorical
      columns, or for LightGBM and XGBoost, categories outside pandas.

    **How close the answers are.** Every row reaches the very leaves that it reaches in
    the model's library, and they are added in that library's order and precision.
    LightGBM and ``HistGradientBoosting`` compare values as float64. The others compare
    them as float32, apart from a PET's columns that need more. Infinity is an error for
    PETs and for scikit-learn's models other than ``HistGradientBoosting``. A cell that
    a sparse matrix leaves out is missing for XGBoost, and otherwise 0.

    **Limits.** There is none on depth, features or classes. A forest's tree may have
    2**28 nodes. A forest of over 2**24 nodes, or with over 8,192 distinct leaves in a
    tree, takes a slower route. A booster with 2**24 thresholds, or over 65,536 leaves
    in a tree, is called through its own methods. A forest holds about 44 bytes a node,
    and 8 more for each class in each distinct leaf. A booster also keeps a copy of the
    model.

    Examples
    --------
    >>> import fastal
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X, y)
    >>> fast = fastal.compile_trees(forest)
    >>> bool((fast.predict_proba(X) == forest.predict_proba(X)).all())
    True
    """
    thread_count(n_jobs)
    is_list = isinstance(model, list | tuple)
    members = [unfreeze(member) for member in (model if is_list else [model])]
    if not members:
        raise ValueError("compile_trees needs at least one tree, got an empty list.")
    for member in members:
        if not hasattr(member, "predict_proba") and not is_regression(member):
            raise TypeError(
                "compile_trees needs regressors or classifiers with predict_proba, got "
                f"{type(member).__name__}."
            )
        if not is_fitted(member):
            raise NotFittedError(
                f"compile_trees needs fitted models, but this {type(member).__name__} "
                "has no classes_ or is not fitted: call fit first."
            )
    if len(set(map(is_regression, members))) > 1:
        raise TypeError("compile_trees cannot join classifiers with regressors.")
    return CompiledTrees(members if is_list else members[0], n_jobs)


def _unmasked(X: Any) -> Any:
    """Return rows in which a masked cell is missing, whichever model reads them."""
    return local_pool(X).whole() if np.ma.isMaskedArray(X) else X


def _commonest_class(model: Any) -> int | None:
    """Return the class with the largest share at the trees' roots, if that is known."""
    if hasattr(model, "_majority"):
        return model._majority
    if isinstance(getattr(model, "classes_", None), list):
        return None
    classes, members = split_members(model)
    if not len(classes):
        return None
    shares = np.zeros(len(classes))
    for member, _, columns in members:
        if not hasattr(member, "tree_"):
            return None
        shares[columns] += member.tree_.value[0, 0, : len(columns)]
    return int(shares.argmax())
