"""A kernel that starts from the classes' names, as far as the labels bear them out."""

import numpy as np

from fastal._features._names import Names
from fastal._models._auto._ridge import KernelRidge, Start, inverse_factor
from fastal._neighbors._similarity import Similarity, Singles
from fastal._validation import Floats

# The prior for the weight of the names' vote. It is above 1, since a row is further
# from its class's name than the name is from itself.
_USUAL, _SPREAD, _MOST = 1.5, 1.5, 5.0
# The mean target is drawn towards an even one, as if by so many labels of each class.
_EVEN = 3


def named_ridge(
    names: Names,
    X: Singles,
    targets: Floats,
    mass: Floats,
    start: Start,
    rng: np.random.Generator,
    n_threads: int,
) -> KernelRidge:
    """Return the names' vote, plus a kernel's on what that misses.

    All is linear in the names' weight, so one fit shows which has least held-out error.
    """
    width, gamma = targets.shape[1], start.gamma(X)
    similarity = Similarity(names.points, gamma)
    root = inverse_factor(similarity(names.points), start.ridge)
    own = np.eye(width)[names.named]
    weights = root.T @ (root @ (own - own.mean(axis=0)))
    said = similarity(X) @ weights
    both = np.hstack([targets, said])
    # A few labels must not speak against the classes that they have yet to show.
    even = np.append(np.full(width, targets.mean()), np.zeros(width))
    mean = (mass @ both + _EVEN * width * even) / (mass.sum() + _EVEN * width)
    kernel = KernelRidge(X, both, mass, start, rng, n_threads, mean=mean)
    errors, news = np.hsplit(both - kernel.held_out, 2)
    pull = 1 / (width * _SPREAD**2)
    weight = ((mass @ (errors * news)).sum() + pull * _USUAL) / (
        (mass @ np.square(news)).sum() + pull
    )
    kernel.start_from(names.points, weights, said, float(np.clip(weight, 0, _MOST)))
    return kernel
