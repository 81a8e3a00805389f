"""The pickles of 0.2.0's Auto estimators, which held private objects, as plain states.

Those models read a cell only as Python would, joined their text columns, split words at
ASCII marks alone, and read the first 10,000 characters. A state can say all of that.
"""

from typing import Any

import numpy as np

from fastal._data._reading import Reading
from fastal._data._schema import Schema
from fastal._storage._state import Plain, plain_labels, plain_rows

_KINDS = {"level": "category", "id": "ignore"}
_NODES = "sizes feature threshold left right left_share value_row values"
_PRIVATE = "_encoder", "_experts", "_tag_type", "classes_"
_SCALE = "sign floor offset top center unit"


def current_auto(pickled: Plain) -> Plain:
    """Return an estimator's pickled attributes as this release would pickle them."""
    kept = {"columns": None, "embedder": None} | pickled
    kept.pop("_lent", None)
    if "_experts" not in kept:
        return kept
    encoder, experts, tag_type, classes = (kept.pop(name, None) for name in _PRIVATE)
    state: Plain = {
        "version": 1,
        "encoder": _encoder(encoder),
        "model": _experts(experts),
    }
    if classes is not None:
        state["classes"] = plain_labels(classes)
    if state["model"]["task"] == "tags":
        state["tag_type"] = np.dtype(tag_type).name
    return kept | {"_fitted": state}


def _encoder(old: Any) -> Plain:
    readings = {
        j: Reading(_KINDS.get(kind, kind), is_literal=True)
        for kind, positions in old._kinds.items()
        for j in positions
    }
    schema = Schema(old.columns.n_features, old.columns.names, readings)
    state = {"schema": schema.to_json(), "owner": old.columns.owner}
    if old._is_sparse:
        return state | {"layout": "sparse"}
    scale, direction, terms = old._scale, old._direction, old._terms
    state |= {
        "layout": "documents" if old._width is None else "table",
        "in_vector": old._in_vector,
        "scale": {"center": scale._center, "unit": scale._unit, "gappy": scale._gappy},
        "direction": {"mean": direction._mean, "axes": direction._axes}
        if old._in_vector.any()
        else {},
        "categories": [{"levels": list(levels._codes)} for levels in old._levels],
        "units": [],
        "texts": [],
    }
    if terms is not None:
        weights = {"known": terms._known, "rarity": terms._rarity}
        weights |= {"rarest": float(terms._rarest), "kinds": terms._kinds}
        cutting = {"first_characters": 10_000, "ascii_breaks": True}
        state["texts"] = [{"positions": old._kinds["text"], "terms": weights | cutting}]
    return state


def _experts(old: Any) -> Plain:
    views = list(old._kernels)
    experts = {f"kernel on {view}": _kernel(old._kernels[view]) for view in views}
    state = {"experts": experts, "best": views[old._best], "weights": old._weights}
    if hasattr(old, "_mender"):
        experts["random trees"] = _random_trees(old._trees)
        experts["residual trees"] = _random_trees(old._mender)
        scale = {
            name: float(getattr(old._scale, f"_{name}")) for name in _SCALE.split()
        }
        state["scale"] = {k: v for k, v in scale.items() if v != np.inf}
        for name in "center", "unit", "noise", "stretch":
            state[name] = float(getattr(old, f"_{name}"))
        return state | {"task": "numbers"}
    if getattr(old, "_pets", None):
        experts["bagged trees"] = _nodes(old._pets)
    if getattr(old, "_random", None):
        experts["random trees"] = _random_trees(old._random)
    task = "classes" if hasattr(old, "_pets") else "tags"
    return state | {"task": task, "shares": old._shares}


def _kernel(old: Any) -> Plain:
    return {
        "mean": old._mean,
        "scales": old._scales,
        "gamma": float(old._gamma),
        "centers": plain_rows(old._centers),
        "weights": old._weights.astype(np.float32),
    }


def _random_trees(old: Any) -> Plain:
    bounds = {"low": float(old._low), "span": float(old._span)}
    return bounds | {"trees": _nodes(old._forest)}


def _nodes(forest: Any) -> Plain:
    arrays = forest.__getstate__()
    return {name: arrays[name] for name in _NODES.split()}
