"""What a release accepted, every later one accepts. Never remake an old file."""

import inspect
import json
import pickle
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import fastal

ADAPTERS = [f"fastal.compat.{name}" for name in ("modal", "skactiveml", "small_text")]
MODULES = ["fastal", "fastal.reference", *ADAPTERS]
#: Defaults that the changelog gives an upgrade step for.
CHANGED = {"encoding='cp1252'": "encoding=None"}


def public():
    """Return every public function and class, and the classes that they return."""
    found = {
        f"{module}.{name}": getattr(import_module(module), name)
        for module in MODULES
        for name in import_module(module).__all__
    }
    X, y = np.arange(80.0).reshape(40, 2), np.arange(40) % 2
    arms = dict.fromkeys("ab", fastal.RandomSampling())
    return found | {
        "compiled": type(fastal.compile_trees(fastal.PETClassifier().fit(X, y))),
        "simulation": type(fastal.simulate(X, y, arms, n_phases=1, n_repeats=1)),
        "explanation": type(fastal.ActiveLearner(X, fastal.ACMS(), y=y).explain()),
    }


def parameters(function):
    """Return a signature as "name=default" strings, with "*" as Python writes it."""
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
    ]
    text = re.sub(" at 0x[0-9a-fA-F]+", "", str(inspect.Signature(bare)))
    return text[1:-1].split(", ") if bare else []


def signatures():
    found = {}
    for path, thing in public().items():
        if path.startswith("fastal") and callable(thing):
            found[path] = parameters(thing)
        for kind in getattr(thing, "__mro__", ())[::-1]:
            for name in vars(kind) if kind.__module__.startswith("fastal") else ():
                if not name.startswith(("_", "set_")):
                    member = getattr(thing, name)
                    found[f"{path}.{name}"] = (
                        parameters(member) if callable(member) else []
                    )
    return found


def accepts(now, released):
    """Say whether every call of the released signature means the same now."""
    released = [CHANGED.get(word, word) for word in released]
    # An argument that was required may gain a default.
    now = [name if (name := word.split("=")[0]) in released else word for word in now]
    positional = released[: released.index("*")] if "*" in released else released
    positional = [word for word in positional if not word.startswith("**")]
    added = set(now) - set(released)
    return (
        now[: len(positional)] == positional
        and set(released) <= set(now)
        and all("=" in word or word.startswith("*") for word in added)
    )


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_released_signatures_and_defaults_hold(release):
    file = Path(__file__).with_name(f"signatures_{release}.json")
    now, released = signatures(), json.loads(file.read_text())
    assert not released.keys() - now.keys()
    assert not {
        path: now[path] for path, was in released.items() if not accepts(now[path], was)
    }


@pytest.mark.parametrize(
    "now",
    [
        "b, a=1, *, c=2",
        "a, b=2, *, c=2",
        "a, *, b=1, c=2",
        "a, b=1, *, c=2, d",
        "a, b=1",
    ],
)
def test_a_breaking_change_would_be_seen(now):
    assert not accepts(now.split(", "), ["a", "b=1", "*", "c=2"])


def test_public_classes_pickle_under_their_public_names():
    for path, thing in public().items():
        module, _, name = path.rpartition(".")
        if isinstance(thing, type) and module not in ("", "fastal.reference"):
            assert pickle.dumps(thing, 0).startswith(f"c{module}\n{name}\n".encode())
