"""How often each labeller is right, from agreement and from a model's beliefs.

A person either knows a label or guesses it, as in Hovy and others' MACE (2013). The
model's beliefs, made sharper or softer, are the prior for the true label. So where a
model is sure, or people overlap, disagreement shows how often each person guesses.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logit, ndtri

from fastal._labels._ballots import Ballots, Codes
from fastal._validation import Floats


class Prior(NamedTuple):
    """A usual share of wrong labels, and how its log odds vary."""

    error: float
    among_teams: float
    within_team: float


#: For judging people, it allows that they are never wrong, or often.
OF_PEOPLE = Prior(0.04, 1.2, 1.0)
#: Where rows are hard, wrong labels pass for the model's errors. This one gave the
#: truest chances on public sets with no wrong labels, flipped ones and real ones.
OF_LABELS = Prior(0.1, 0.5, 0.7)
# Those of the log of the model's sharpness, and of the log odds of a guess by shares.
_SHARED_MEANS, _SHARED_SPREADS = np.array([0.15, 0.0]), np.array([0.6, 1.5])
_STEPS, _NUDGE = 25, 0.02
# An accuracy leans towards the fitted one as if by so many answers.
_PULL = 4
_Z = 1.96


class _Look(NamedTuple):
    """The ballots under one value of the parameters."""

    likelihood: float
    slope: Floats
    #: Each choice's chance of being true.
    posterior: Floats
    #: For each vote, the chance that it was known if it is true.
    known: Floats


class Reliability:
    """Fits each person's log odds of guessing, and two numbers that all share."""

    def __init__(
        self, ballots: Ballots, by: Codes, n_people: int, usual: Prior = OF_PEOPLE
    ) -> None:
        """``by`` names who gave the first labels. Any others are only asked about."""
        self._ballots, self._by, self._n = ballots, by, n_people
        self._votes = ballots.choices[: len(by)].ravel()
        self._voters = by.repeat(ballots.choices.shape[1])
        self._starts = np.flatnonzero(np.diff(ballots.items, prepend=-1))
        self._believed = lru_cache(4)(lambda x: ballots.believed(float(np.exp(x))))
        mean = logit(min(0.5, usual.error / ballots.misses.mean(axis=0).sum()))
        self._means = np.append(np.full(n_people, mean), _SHARED_MEANS)
        prior = np.diag(np.append([usual.within_team] * n_people, _SHARED_SPREADS) ** 2)
        prior[:-2, :-2] += usual.among_teams**2
        self._prior = np.linalg.inv(prior)
        self._x, self._look, self._covariance = self._fit()
        del self._believed

    @property
    def right(self) -> Floats:
        """Each label's chance of being true."""
        return np.asarray(self._look.posterior[self._ballots.choices].prod(axis=1))

    @property
    def weights(self) -> Floats:
        """What each person's vote is worth: the log odds that it adds to a label."""
        usual = np.median(self._guessed(self._x)[self._votes])
        return np.asarray(np.log1p(np.exp(-self._x[:-2]) / min(usual, 0.5)))

    def accuracy(self) -> Floats:
        """Return a row for each person: the accuracy, and its 95% interval."""
        spreads = np.sqrt(self._covariance.diagonal()[:-2])
        guesses = expit(self._x[:-2, None] + _Z * spreads[:, None] * [0, 1, -1])
        share = expit(self._x[-1])
        misses = (1 - share) * self._ballots.misses[0] + share * self._ballots.misses[1]
        fitted = (1 - guesses[:, :, None] * misses).prod(axis=2)
        # The answers themselves can also show a person who is worse than a guess.
        counts = np.bincount(self._by, minlength=self._n)
        n_right = np.bincount(self._by, self.right[: len(self._by)], self._n)
        shifts = (n_right - counts * fitted[:, 0]) / (counts + _PULL)
        value = fitted[:, 0] + shifts
        noise = _Z * np.sqrt(value * (1 - value) / (counts + _PULL))
        low = np.minimum(fitted[:, 1] + shifts, value - noise)
        high = np.maximum(fitted[:, 2] + shifts, value + noise)
        return np.column_stack([value, low, high]).clip(0, 1)

    def clearly_better(self, *, alone: bool = False) -> np.ndarray:
        """Say for each two people whether the record shows the first to be better.

        Among many pairs some differ by chance, so the 5% risk is shared among them all,
        unless each is judged ``alone``.
        """
        n_pairs = 1 if alone else max(self._n * (self._n - 1) // 2, 1)
        x, covariance = self._x[:-2], self._covariance[:-2, :-2]
        own = covariance.diagonal()
        spreads = np.sqrt((own[:, None] + own - 2 * covariance).clip(1e-12))
        return np.asarray(x - x[:, None] > -ndtri(0.025 / n_pairs) * spreads)

    def _fit(self) -> tuple[Floats, _Look, Floats]:
        """Find the posterior's peak by Newton's method, and its covariance there."""
        x = self._means
        look = self._at(x)
        for _ in range(_STEPS):
            covariance = np.linalg.inv(self._information(x, look) + self._prior)
            slope = look.slope - self._prior @ (x - self._means)
            step = covariance @ slope
            if step @ slope < 0.01:
                break
            step /= max(1, abs(step).max() / 1.5)
            least = self._height(x, look)
            for _ in range(8):
                if self._height(x + step, tried := self._at(x + step)) >= least:
                    break
                step /= 2
            else:
                break
            x, look = x + step, tried
        return x, look, np.asarray(covariance, np.float64)

    def _height(self, x: Floats, look: _Look) -> float:
        gap = x - self._means
        return float(look.likelihood - gap @ self._prior @ gap / 2)

    def _guessed(self, x: Floats) -> Floats:
        blind, usual = self._ballots.guessed
        return np.asarray(blind + expit(x[-1]) * (usual - blind))

    def _at(self, x: Floats) -> _Look:
        votes, items, starts = self._votes, self._ballots.items, self._starts
        rates, guessed = expit(x[:-2])[self._voters], self._guessed(x)[votes]
        by_guess = rates * guessed
        known = (1 - rates) / (1 - rates + by_guess)
        boosts = np.bincount(votes, np.log1p((1 - rates) / by_guess), len(items))
        believed = self._believed(x[-2]).clip(1e-200)
        # The labels that nobody gave keep the rest of the belief, and get no boost.
        rest = (1 - np.add.reduceat(believed, starts)).clip(1e-12)
        logs = np.log(believed) + boosts
        totals = np.logaddexp(np.logaddexp.reduceat(logs, starts), np.log(rest))
        posterior = np.exp(logs - totals[items])

        were_guesses = 1 - posterior[votes] * known
        moves = np.log(self._believed(x[-2] + 1e-3).clip(1e-200) / believed) / 1e-3
        blind, usual = self._ballots.guessed
        share = expit(x[-1])
        slope = np.append(
            np.bincount(self._voters, were_guesses - rates, self._n),
            [
                (posterior - believed * np.exp(-totals.clip(-200))[items]) @ moves,
                were_guesses @ ((usual - blind)[votes] / guessed) * share * (1 - share),
            ],
        )
        return _Look(np.log(by_guess).sum() + totals.sum(), slope, posterior, known)

    def _information(self, x: Floats, look: _Look) -> Floats:
        """Return the likelihood's curvature, without any that bends the wrong way."""
        votes, voters, (_, _, posterior, known) = self._votes, self._voters, look
        rates, knew = expit(x[:-2])[voters], posterior[votes] * known

        def products(values: Floats, groups: Codes) -> Floats:
            matrix = sp.csr_array((values, (groups, voters)), (len(posterior), self._n))
            return np.asarray((matrix.T @ matrix).toarray())

        # Louis's identity: what seeing each guess would tell, less what is hidden.
        seen = np.bincount(voters, rates * (1 - rates) - knew * (1 - known), self._n)
        found = np.zeros((len(x), len(x)))
        found[:-2, :-2] = (
            np.diag(seen)
            - products(known * np.sqrt(posterior[votes]), votes)
            + products(knew, self._ballots.items[votes])
        )
        for at in -2, -1:
            nudged = x.copy()
            nudged[at] += _NUDGE
            found[at] = found[:, at] = (look.slope - self._at(nudged).slope) / _NUDGE
        values, vectors = np.linalg.eigh(found)
        return np.asarray(vectors * values.clip(0) @ vectors.T)
