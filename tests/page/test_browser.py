"""The page in a real browser, driven by keys."""

import gzip
import json
import sys

import pandas as pd
import pytest

from benchmarks.clients import Server
from fastal import Project
from tests.project.helpers import IDS, customers, hand_in, start

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

MARKUP = '<img src=x onerror="document.title=1"><b>'


def row(page):
    return page.inner_text("#row-id")


def answer(page, *keys, typed=""):
    """Answer the row on the screen, wait for it to go, and return its id."""
    own = row(page)
    page.keyboard.type(typed)
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#row-id")).not_to_have_text(own)
    return own


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def test_keys_label_skip_undo_and_change(tmp_path, page):
    header, *rows = customers()
    rows = [[*row, f"{MARKUP} {row[0]}"] for row in rows]
    classes = {"yes": MARKUP, MARKUP: "the other one"}
    project = start(tmp_path, [[*header, MARKUP], *rows], classes=classes)
    hand_in(project, "ann.csv", [IDS[0], "yes"])
    hand_in(project, "bob.csv", [IDS[0], MARKUP])
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with Server("label", project.folder) as server:
        page.goto(server.url)
        page.get_by_label("Your name").fill("(nobody)")
        page.keyboard.press("Enter")
        expect(page.locator("#name-fault")).to_contain_text(
            "cannot begin with a bracket"
        )
        page.get_by_label("Your name").fill("Ann")
        page.keyboard.press("Enter")

        places = [x.bounding_box() for x in page.get_by_role("option").all()]
        first = row(page)
        page.keyboard.press("Enter")  # No answer is chosen beforehand.
        expect(page.get_by_role("option", selected=True)).to_have_count(0)
        assert answer(page, "1") == first
        second, skipped = answer(page, "2"), answer(page, "?")
        put_off, undone = answer(page, "ArrowRight"), answer(page, "1")
        answer(page, "ArrowLeft")
        assert answer(page, "Enter", typed="other") == undone
        held = row(page)
        for _ in range(5):
            page.keyboard.down("1")
        page.keyboard.up("1")
        page.focus("#later")
        for _ in range(5):
            page.keyboard.down("Enter")
        page.keyboard.up("Enter")
        answer(page, "ArrowLeft")
        saved(page)
        given = {first: "yes", second: MARKUP, undone: MARKUP, held: "yes"}
        assert project.labels() == given
        assert put_off not in (*given, skipped)
        assert places == [x.bounding_box() for x in page.get_by_role("option").all()]

        page.keyboard.press("[")
        expect(page.locator("#row-id")).to_have_text(held)
        assert answer(page, "ArrowDown") == held
        assert row(page) == undone
        page.keyboard.press("1")
        page.keyboard.press("[")
        expect(page.locator(".context")).to_contain_text("bob")
        assert answer(page, "2") == IDS[0]
        # An undo from another view opens the row that it is about.
        for key in "Escape", "ArrowLeft":
            page.keyboard.press(key)
        expect(page.locator(".context")).to_contain_text("bob")
        assert answer(page, "2") == IDS[0]
        assert answer(page, "1", "Escape") == skipped
        saved(page)
        changed = {undone: "yes", IDS[0]: MARKUP, skipped: "yes"}
        assert project.labels() == given | changed

        assert MARKUP in page.inner_text("#card")
        assert page.locator("main img, #panel img, #list img").count() == 0
        assert page.title() == "work \xb7 fastal"
        assert all(url.startswith(server.url) for url in requests)
        page.set_viewport_size({"width": 360, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        expect(page.locator("#skip")).to_be_in_viewport()


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_answers_are_kept_while_the_server_cannot_save_them(tmp_path, page):
    import resource

    project = start(tmp_path)
    with Server("label", project.folder, "--by", "Ann") as server:
        page.goto(server.url)
        given = {answer(page, "1"): "yes"}
        saved(page)
        limit = server.process.pid, resource.RLIMIT_FSIZE
        size = (project.folder / "page" / "by-Ann.jsonl").stat().st_size
        usual = resource.prlimit(*limit, (size + 20, resource.prlimit(*limit)[1]))
        given[row(page)] = "no"
        page.keyboard.press("2")
        expect(page.locator("#alert")).to_contain_text("cannot write")
        assert len(project.labels()) == 1
        resource.prlimit(*limit, usual)
        saved(page)

        own = row(page)
        server.kill()
        expect(page.locator("#alert")).to_contain_text("is not answering")
        page.keyboard.press("1")
        expect(page.locator("#alert")).to_contain_text("keeps 1 unsaved answer")
        # Even the tab may be closed.
        other = page.context.new_page()
        page.close()
        server.start()
        other.goto(server.url)
        expect(other.locator(".counts")).to_contain_text("Labelled3")
        assert project.labels() == given | {own: "yes"}


def test_amounts_are_checked_before_the_row_goes(tmp_path, page):
    project = start(tmp_path, task="regression", classes=None)
    with Server("label", project.folder, "--by", "Ann") as server:
        page.goto(server.url)
        given = {answer(page, "Enter", typed="-2.5"): -2.5}
        own = row(page)
        page.keyboard.type("1,234\n")
        expect(page.locator("#note")).to_contain_text("may be 1234 or 1.234")
        given[answer(page, "Enter", typed=".5")] = 1234.5
        # What is typed while a row of the history is on its way is not cut short.
        saved(page)
        page.keyboard.type("[4321")
        expect(page.locator("#row-id")).to_have_text(own)
        page.keyboard.press("Enter")
        given[own] = 4321
        saved(page)
        assert own in given
        assert project.labels() == given


def test_tags_are_toggled_found_and_added(tmp_path, page):
    project = start(tmp_path, task="multilabel", classes=None)
    with Server("label", project.folder, "--by", "Ann") as server:
        page.goto(server.url)
        given = {answer(page, "Enter", typed="billing\nbug\n"): {"billing", "bug"}}
        given[answer(page, "1", "2", "1", "Enter")] = {"bug"}
        given[answer(page, "Enter", "-")] = set()
        # A slip and Enter add no tag.
        slip = ["Escape", *"bil", "Enter", *"new", "ArrowDown", "Enter", "Enter"]
        given[answer(page, *slip, typed="bgu\n")] = {"billing", "new"}
        last = answer(page, "Enter", typed="+2fa\n")
        page.keyboard.press("[")
        expect(page.get_by_role("option", selected=True)).to_contain_text("2fa")
        page.keyboard.type("2\n")
        given[last] = {"2fa", "bug"}
        saved(page)
        assert project.labels() == given

        # A tag that nobody uses any more goes, and the others keep their keys.
        expect(page.get_by_role("option", selected=True)).to_have_count(2)
        answer(page, "ArrowDown")
        page.keyboard.type("3\n")
        expect(page.get_by_role("option")).to_have_text(["1billing", "2bug", "42fa"])


@pytest.mark.timeout(900)
def test_banking77_goes_from_no_labels_to_a_proof(tmp_path, page, data_dir, real):
    real(None, ["a text"])
    with gzip.open(data_dir / "text" / "multiclass-banking77.jsonl.gz") as file:
        # A proof embeds every row, which is most of this test's time.
        frame = pd.DataFrame(map(json.loads, file))[::4]
    truth = frame["label"].to_numpy()
    frame[["text"]].to_csv(pool := tmp_path / "questions.csv", index=False)
    options = {"classes": sorted({*truth}), "max_error": 0.35, "embed": True}
    project = Project.init(tmp_path / "intents", pool, **options)
    shown, given = page.locator("#row-id, .proved"), set()
    page.set_viewport_size({"width": 800, "height": 500})
    with Server("label", project.folder, "--by", "Ann") as server:
        page.goto(server.url)
        while (own := shown.text_content()).isdecimal():
            assert own not in given
            given.add(own)
            page.keyboard.insert_text(truth[int(own) - 1])
            page.keyboard.press("Enter")
            if len(given) == 60:
                server.kill()
                server.start()
        expect(shown).to_contain_text("With 95% confidence, at most")
        expect(shown).to_contain_text("fastal export")
        saved(page)
        labels = pd.read_csv(project.export(tmp_path / "labels.csv"))
    status, by_people = project.status(), labels["source"] == "person"
    wrong = labels["label"] != truth
    assert status["proved"]
    assert 60 < len(given) - 2 <= by_people.sum() <= len(given) < len(truth) / 8
    assert not wrong[by_people].any()
    # The rows depend on timing, and one run in twenty may pass its bound a little.
    assert wrong.mean() - 0.05 <= status["error_bound"] <= 0.35
