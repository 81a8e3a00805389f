"""scikit-learn's tree models, predicted by the native scan."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fastal._models._convert import ENSEMBLES, native_forest, split_members, unfreeze
from fastal._parallel import thread_count
from fastal._validation import Floats, check_count


class CompiledTrees:
    """Fitted trees, as ``compile_trees`` returns them.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The label of each column of ``predict_proba``.
    """

    def __init__(self, model: Any, n_jobs: int | None) -> None:
        self._n_jobs = n_jobs
        self._forest = native_forest(model)
        self._model: Any = copy.deepcopy(model) if self._forest is None else None
        self.classes_ = copy.copy(
            split_members(model)[0] if isinstance(model, list) else model.classes_
        )
        self._majority = _commonest_class(model)

    def __repr__(self) -> str:
        if self._forest is None:
            return f"<CompiledTrees: not native, calls {self._model!r}>"
        return f"<CompiledTrees: {self._forest.n_trees} native trees>"

    def predict_proba(self, X: Any) -> Floats:
        """Return the mean of the trees' class probabilities.

        Parameters
        ----------
        X : array-like, sparse matrix or frame of shape (n_rows, n_features)
            Rows as the model takes them.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        if self._forest is not None:
            return self._forest.reduce(X, "proba", n_threads=thread_count(self._n_jobs))
        if isinstance(self._model, list):
            return np.divide(sum(self._members(X)), len(self._model))
        return self._model.predict_proba(X)

    def local_variance(self, X: Any, *, majority: int | None = None) -> Floats:
        """Return how much the trees disagree, as ``fastal.local_variance`` measures it.

        Parameters
        ----------
        X : array-like, sparse matrix or frame of shape (n_rows, n_features)
            Rows as the model takes them.
        majority : int, optional
            The position in ``classes_`` of the class to leave out. By default it is
            the class that weighs most in the trees' training samples.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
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
        if self._forest is not None:
            n_threads = thread_count(self._n_jobs)
            return self._forest.reduce(
                X, "local_variance", majority=int(majority), n_threads=n_threads
            )
        members = (np.delete(proba, majority, axis=1) for proba in self._members(X))
        first, k = next(members), 1
        total, squares = np.zeros((2, *first.shape))
        for proba in members:
            total += proba - first
            squares += (proba - first) ** 2
            k += 1
        mean, spread = first + total / k, squares - total * (total / k)
        return (spread.clip(0) / np.where(mean > 0, mean, 1)).sum(axis=1)

    def _members(self, X: Any) -> Iterator[Floats]:
        """Yield each member's own probabilities, with a column for every class."""
        model = self._model
        if isinstance(model, list):
            for member, _, columns in split_members(model)[1]:
                proba = member.predict_proba(X)
                aligned = np.zeros((len(proba), len(self.classes_)))
                aligned[:, columns] = proba
                yield aligned
        elif isinstance(model, ENSEMBLES):
            # Only the ensemble knows how to encode X for a member, so ask one of one.
            alone = copy.copy(model)
            alone.n_estimators = 1
            for index, member in enumerate(model.estimators_):
                alone.estimators_ = [member]
                if hasattr(model, "estimators_features_"):
                    alone.estimators_features_ = [model.estimators_features_[index]]
                yield alone.predict_proba(X)
        elif hasattr(model, "tree_"):
            yield model.predict_proba(X)
        else:
            raise TypeError(
                "local_variance needs a tree, a forest, a bagged model or a list of "
                f"models, got {type(model).__name__}."
            )


def compile_trees(model: Any, *, n_jobs: int | None = -1) -> CompiledTrees:
    """Turn fitted trees into a model that gives the same probabilities much faster.

    Rows are routed exactly as scikit-learn routes them. A model that the scan cannot
    represent is called through its own ``predict_proba``; the result's repr says so.

    Parameters
    ----------
    model : fitted classifier, or list of them
        A decision tree, extra tree, random forest, extra trees, bagged trees, PET or
        bagged PETs, which may be frozen. The trees of a list may know different
        classes. Refitting the model does not change the result.
    n_jobs : int, default=-1
        Threads; -1 is all usable cores. Predictions do not depend on it.

    Returns
    -------
    CompiledTrees
        An object with ``predict_proba(X)``, ``local_variance(X, *, majority=None)``
        and ``classes_``. It can be pickled.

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
        if not hasattr(member, "predict_proba"):
            raise TypeError(
                "compile_trees needs classifiers with predict_proba, got "
                f"{type(member).__name__}."
            )
        if not hasattr(member, "classes_"):
            raise NotFittedError(
                f"compile_trees needs fitted classifiers, but this "
                f"{type(member).__name__} has no classes_: call fit first."
            )
    return CompiledTrees(members if is_list else members[0], n_jobs)


def _commonest_class(model: Any) -> int | None:
    """Return the class with the largest share at the trees' roots, if that is known."""
    if hasattr(model, "_majority"):
        return model._majority
    if isinstance(getattr(model, "classes_", None), list):
        return None
    classes, members = split_members(model)
    shares = np.zeros(len(classes))
    for member, _, columns in members:
        if not hasattr(member, "tree_"):
            return None
        shares[columns] += member.tree_.value[0, 0, : len(columns)]
    return int(shares.argmax())
