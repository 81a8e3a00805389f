"""Everything that the README, the manual and the docstrings show is run."""

import ast
import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fastal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = ROOT / "docs" / "examples"


def snippets(page):
    text = page.read_text(encoding="utf-8")
    for match in re.finditer(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        # Blank lines in front make a traceback point into the page.
        yield "\n" * text.count("\n", 0, match.start(1)) + match[1]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(snippets(page))], ids=lambda page: page.name
)
def test_snippets_run(page, tmp_path, monkeypatch, real):
    if any("Embedder()" in code for code in snippets(page)):
        real(None, ["a text"])
    monkeypatch.setenv("FASTAL_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "__main__"}
    for code in snippets(page):
        exec(compile(code, str(page), "exec"), namespace)
    assert any("fastal" in code for code in snippets(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [
                re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles
            ]
            assert anchor in map(str.lower, slugs)


def docstring_examples():
    # Read from the source: doctest's own search passes over classes that name a public
    # module as their home.
    kinds = ast.Module | ast.ClassDef | ast.FunctionDef
    for path in sorted(Path(fastal.__file__).parent.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, kinds) and ">>>" in (ast.get_docstring(node) or ""):
                name = f"{path.stem}.{getattr(node, 'name', 'module')}"
                yield pytest.param(path, node, id=name)


@pytest.mark.parametrize(("path", "node"), list(docstring_examples()))
def test_docstring_examples(path, node, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, line = ast.get_docstring(node), node.body[0].lineno - 1
    test = doctest.DocTestParser().get_doctest(text, {}, path.stem, str(path), line)
    result = doctest.DocTestRunner().run(test)
    assert result.attempted
    assert not result.failed


def run_example(name, folder, *arguments, typed=""):
    command = [sys.executable, EXAMPLES / f"{name}.py", *arguments]
    run = subprocess.run(
        command, cwd=folder, input=typed, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_customer_response(tmp_path):
    output = run_example("customer_response", tmp_path)
    assert float(re.search(r"AUC (0\.\d+)", output)[1]) > 0.7


def test_labelling_at_the_terminal_resumes(tmp_path):
    lines = [f"{'goal match' if i % 2 else 'vote law'} number {i}" for i in range(30)]
    (tmp_path / "texts.txt").write_text("\n".join(lines))
    first = run_example("label_documents", tmp_path, "texts.txt", typed="a\nb\n\na\n")
    assert "3 labelled, 1 skipped" in first
    second = run_example("label_documents", tmp_path, "texts.txt", typed="b\n")
    assert "4 labelled, 1 skipped" in second
    # The document that was on screen at the end comes first, and no other returns.
    shown = [re.findall(r"number \d+", output) for output in (first, second)]
    assert set(shown[0]) & set(shown[1]) == {shown[0][-1]} == {shown[1][0]}
    assert len((tmp_path / "texts.csv").read_text().splitlines()) == 31


def test_three_labelers(tmp_path):
    output = run_example("three_labelers", tmp_path)
    assert "The weakest labeller is Cy." in output
    before, after = map(int, re.search(r"from (\d+) to (\d+)", output).groups())
    assert after < before / 2


def test_pool_on_disk(tmp_path):
    assert "500 of 200,000" in run_example("pool_on_disk", tmp_path, "200000")


def test_dask_cluster(tmp_path):
    output = run_example("dask_cluster", tmp_path)
    assert "same batches as in memory: True" in output
    assert float(re.search(r"([\d.]+)% of 80,000", output)[1]) > 85


def test_hints_to_a_proved_labelling(tmp_path, data_dir):
    path = data_dir / "noisy" / "misinfo.csv.gz"
    output = run_example("prove_from_hints", tmp_path, str(path))
    bought = re.search(r"proved, after ([\d,]+) of 1,923", output)[1]
    assert int(bought.replace(",", "")) < 1600
    assert float(re.search(r"In truth ([\d.]+)%", output)[1]) <= 5
