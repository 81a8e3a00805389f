"""A learner that knows its pool again: in a file, or with more rows after it."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastal._data import LocalPool, Pool, as_pool, spread
from fastal._learner._core import Learner
from fastal._learner._evidence import Evidence, Summary
from fastal._round import outgrown
from fastal._validation import Positions

# Beside the labelled rows, `grow` compares as many as these limits allow.
_COMPARED_ROWS, _COMPARED_BYTES = 20_000, 1 << 23


class GrowingLearner(Learner):
    """Keeps the checksums of its labelled rows, and can take a longer pool."""

    def grow(self, X: Any) -> None:
        """Add rows to the pool, keeping the labels and skips.

        The next batch is the one that a learner made on ``X`` would give. Caches, such
        as the neighbours of ``ACMS``, are extended rather than rebuilt.

        Parameters
        ----------
        X : pool
            The old pool with the new rows after it, in any container. Anything else is
            refused, and the learner stays as it was.

        Examples
        --------
        >>> import fastal
        >>> from sklearn.datasets import load_breast_cancer
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> learner = fastal.ActiveLearner(X[:400], random_state=0)
        >>> learner.teach(range(50), y[:50])
        >>> learner.grow(X)
        >>> learner.scores().shape
        (569,)
        """
        pool = as_pool(X)
        with self._lock:
            evidence = Evidence(X, pool)
            if difference := self._difference(pool, evidence):
                raise ValueError(
                    f"X must be the old pool with any new rows after it, but "
                    f"{difference}. Stack the new rows below the old ones."
                )
            working = self._strategy._admit(pool, self._estimator, self._task)
            evidence.complete(self._known_rows())
            self._X, self._pool, self._evidence = X, pool, evidence
            self._working, self._fitted = working, None
            self._lasting = outgrown(self._lasting)

    def _known_rows(self) -> Positions:
        return np.concatenate([self._ledger.rows, self._ledger.skipped])

    def _summary(self) -> Summary:
        return self._evidence.summary(self._known_rows())

    def _difference(self, pool: Pool, evidence: Evidence) -> str | None:
        """Say how the start of a pool differs from the learner's, if it does."""
        old = self._pool
        if pool.n_rows < old.n_rows or pool.shape[1:] != old.shape[1:]:
            return f"its shape is {pool.shape}, and the old pool's {old.shape}"
        self._evidence.catch_up()
        if difference := evidence.difference(self._summary()):
            return difference
        sample = spread(old.n_rows, 32)
        if isinstance(old, LocalPool) and isinstance(pool, LocalPool):
            fitting = _COMPARED_BYTES // max(old.row_bytes, pool.row_bytes)
            sample = spread(old.n_rows, min(_COMPARED_ROWS, fitting))
        before = None
        with suppress(Exception):  # Its file may have made way for the longer one.
            before = Summary.of(Evidence(self._X, old).read(sample))
        return None if before is None else Evidence(None, pool).difference(before)
