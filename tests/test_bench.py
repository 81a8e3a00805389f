"""``fastal bench`` runs every kernel, beside a twin that gives the same answers."""

import importlib
import pkgutil
import re
import sys

import pytest
from threadpoolctl import threadpool_limits

import fastal._kernels
from fastal import reference
from fastal._cli import _bench
from fastal._cli._bench import CASES, bench
from fastal._cli._bench._case import Case, Pair
from fastal._kernels import AVAILABLE_ISAS, isa


def exports():
    """Yield the functions and classes of each compiled module that computes."""
    for found in pkgutil.iter_modules(fastal._kernels.__path__):
        if found.name != "cpu":
            module = importlib.import_module(f"fastal._kernels.{found.name}")
            for name, value in vars(module).items():
                if callable(value) and not name.startswith("_"):
                    yield f"{found.name}.{name}", value


class Watch:
    """Stands in for every kernel, wherever it was imported, and notes each call."""

    def __init__(self, monkeypatch):
        self.known, self.called, spies = set(), set(), {}
        for name, value in exports():
            wrap = self._class if isinstance(value, type) else self._function
            spies[id(value)] = wrap(name, value)
        for module in [m for name, m in sys.modules.items() if name[:7] == "fastal."]:
            for name, value in list(vars(module).items()):
                if id(value) in spies:
                    monkeypatch.setattr(module, name, spies[id(value)])

    def _function(self, name, function):
        def spy(*args, **options):
            self.called.add(name)
            return function(*args, **options)

        self.known.add(name)
        return spy

    def _class(self, name, base):
        methods = {
            key: self._function(f"{name}.{key}", getattr(base, key))
            for key in vars(base)
            if not key.startswith("_") and callable(getattr(base, key))
        }
        # Rows has only static methods, which make the base class itself.
        if name != "forest.Rows":
            methods["__new__"] = self._function(name, base.__new__)
        return type(base.__name__, (base,), methods)


def test_every_kernel_is_timed_by_some_case(monkeypatch):
    watch, timed = Watch(monkeypatch), set()
    for case in CASES:
        pair = case.prepare(case.usual)
        watch.called.clear()
        pair.ours(1)
        timed |= watch.called
    assert {"neighbors.fill", "pet.Fitter.grow", "forest.Plan"} <= watch.known
    assert watch.known - timed == set()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title.format(case.small))
def test_each_case_agrees_with_its_twin_and_can_be_repeated(case, isa):
    pair = case.prepare(case.small)
    for n_jobs in 1, 2:
        assert pair.agree(pair.ours(n_jobs), pair.twin())


def test_the_command_prints_a_line_for_each_case(capsys):
    with threadpool_limits(1):  # so that each pair is raced only once
        bench(seconds=0)
    output = capsys.readouterr().out
    assert f"instruction set: {AVAILABLE_ISAS[isa()]}" in output
    for start in [*reference.__all__, *(c.title.format(c.usual) for c in CASES)]:
        assert re.search(rf"^{start}.*\dx$", output, re.MULTILINE)


def test_the_command_gives_no_time_for_a_wrong_answer(monkeypatch, capsys):
    wrong = Case("{} rows", lambda _: Pair(lambda _: [1.0], lambda: [1.001]), 1, 2, 3)
    monkeypatch.setattr(_bench, "CASES", [wrong])
    with pytest.raises(RuntimeError, match="different answers: 2 rows"):
        bench(seconds=0)
    assert "2 rows" not in capsys.readouterr().out
