import ast
import subprocess
import sys
from pathlib import Path

import pytest

import fastal

PACKAGE = Path(fastal.__file__).parent
#: A module may import only from its own part, or from parts on later lines.
ORDER = [
    {"__main__"},
    {"_cli"},
    {"__init__", "compat"},
    {"_api"},
    {"_project"},
    {"_evaluation", "_page"},
    {"_learner"},
    {"_strategies"},
    {"_measure", "_proof"},
    {"_labels"},
    {"_models"},
    {"_features"},
    {"_embedders", "_selection", "_pet", "_neighbors"},
    {"_forest", "_tables"},
    {"_storage"},
    {"_data"},
    {"_positions"},
    {"_cached", "_extras", "_parallel", "_progress", "_text", "_timing", "_validation"},
    {"_kernels", "reference"},
]
LEVEL = {part: level for level, parts in enumerate(ORDER) for part in parts}
MODULES = sorted(PACKAGE.rglob("*.py"))


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parts_used(path):
    names = [f"{name}.".split(".") for name in imports(path)]
    own = [name[1] for name in names if name[0] == "fastal"]
    return {part if part in LEVEL else "__init__" for part in own} - {part_of(path)}


def test_imports_run_downwards():
    upward = [
        (path.name, part)
        for path in MODULES
        for part in parts_used(path)
        if LEVEL[part] <= LEVEL[part_of(path)]
    ]
    assert not upward


def test_the_twins_stand_apart():
    users = {part_of(path) for path in MODULES if "reference" in parts_used(path)}
    assert users == {"_cli"}
    for path in (PACKAGE / "reference").glob("*.py"):
        roots = {name.partition(".")[0] for name in imports(path)}
        assert roots - sys.stdlib_module_names <= {"numpy", "fastal"}
        assert not parts_used(path)


def test_no_private_name_of_another_library_is_imported():
    private = [
        name
        for path in MODULES
        for name in imports(path)
        if "._" in name and not name.startswith("fastal")
    ]
    assert not private


def test_importing_loads_no_peer_extra_or_twin():
    code = "import sys; from fastal import *; print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    unwanted = {"dask", "distributed", "matplotlib", "polars", "tqdm"}
    unwanted |= {"modAL", "skactiveml", "small_text", "fastal.reference"}
    unwanted |= {"fastembed", "huggingface_hub", "onnxruntime", "transformers"}
    assert not unwanted & set(run.stdout.split())


def test_a_misspelt_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="'fastal' has no attribute 'Lerner'"):
        _ = fastal.Lerner


def test_nothing_is_public_by_accident():
    visible = {name for name in dir(fastal) if not name.startswith("_")}
    assert visible - {"compat", "reference"} == set(fastal.__all__)
    parts = {part for part in map(part_of, MODULES) if not part.startswith("_")}
    assert parts == {"compat", "reference"}


@pytest.mark.parametrize("name", fastal.__all__)
def test_public_names_are_documented(name):
    assert getattr(fastal, name).__doc__
    page = Path(__file__).parents[1] / "docs" / "reference" / "index.md"
    assert f"\n   {name}\n" in page.read_text(encoding="utf-8")
