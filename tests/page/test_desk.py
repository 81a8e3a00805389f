import errno
import json
import os
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from fastal import ActiveLearner, Project
from fastal._learner import query_beside
from fastal._page import Refusal
from fastal._project._desk import _seats
from fastal._storage._atomic import locked
from tests.page.conftest import Office, field, sign
from tests.project.helpers import (
    IDS,
    customers,
    fill,
    hand_in,
    ids_in,
    read_csv,
    start,
    write_csv,
)


@pytest.fixture
def project(tmp_path):
    return start(tmp_path)


@pytest.fixture
def later(monkeypatch):
    """Return a function that moves the seats' clock on."""
    real, ahead = _seats.monotonic, []
    monkeypatch.setattr(_seats, "monotonic", lambda: real() + sum(ahead))
    return ahead.append


def journal(project, name="Ann"):
    return project.folder / "page" / f"by-{name}.jsonl"


def test_answers_are_the_projects_labels(project, tmp_path):
    office = Office(project)
    given = office.work(office.tab(), sign, 12)
    assert project.labels() == given
    assert list(project.labels()) == list(given)
    exported = read_csv(project.export(tmp_path / "out.csv"))
    assert {row[0]: row[1] for row in exported if row[2] == "person"} == given
    with pytest.raises(ValueError, match="the project's record"):
        project.export(journal(project))


def test_a_repeated_request_counts_once_even_after_a_correction(project):
    office = Office(project)
    tab = office.tab()
    first = tab.act(own := tab.queue[0], label="yes")
    tab.sync()
    tab.act(own, label="no")
    tab.sync()
    again = Office(project).tab()
    again.outbox = [first, first]
    assert again.sync()["saved"] == [first["key"]] * 2
    assert project.labels() == {own: "no"}
    assert len(journal(project).read_text().splitlines()) == 2


def test_undo_brings_the_row_back_and_restores_a_changed_answer(project):
    office = Office(project)
    tab = office.tab()
    first = tab.act(own := tab.queue[0], label="yes")
    second = tab.act(own, label="no")
    tab.act(own, undo=second["key"])
    office.settle(tab)
    assert project.labels() == {own: "yes"}
    assert own not in tab.queue
    tab.act(own, undo=first["key"])
    office.settle(tab)
    assert (project.labels(), tab.queue[0], tab.reply["yours"]) == ({}, own, 0)


def test_a_skipped_row_stays_away_and_one_put_off_comes_back(project):
    office = Office(project)
    tab = office.tab()
    skipped, put_off = tab.queue[:2]
    tab.act(skipped, label="?")
    tab.act(put_off, later=True)
    office.settle(tab)
    assert put_off not in office.work(tab, sign, _seats.LATER)
    assert put_off in tab.queue
    assert skipped not in office.work(tab, sign, 10)
    assert project.status()["skipped"] == 1


def test_the_last_rows_come_back_at_once_and_then_none_is_left(tmp_path):
    project = start(tmp_path, customers(IDS[:5]))
    office = Office(project)
    tab = office.tab()
    tab.act(tab.queue[0], later=True)
    assert len(office.work(tab, sign, 9)) == 5
    assert (tab.queue, tab.reply["dry"]) == ([], True)


def test_people_get_different_rows_and_a_closed_tabs_come_back(project, later):
    office = Office(project)
    ann, bob, anns_other = office.tab(), office.tab("Bob"), office.tab(" ANN ")
    assert anns_other.reply["name"] == "Ann"
    held = [*ann.queue, *bob.queue, *anns_other.queue]
    assert len(held) == len({*held}) >= 6
    office.post("leave", {"tab": bob.tab})
    later(5)
    assert {*bob.queue} <= office.work(ann, sign, len(held)).keys()
    later(_seats.LEASE + 1)  # This one went without a word.
    assert {*anns_other.queue} <= office.work(ann, sign, len(held)).keys()


def test_after_a_restart_rows_wait_for_their_holder(project, later):
    office = Office(project)
    ann, bob = office.tab(), office.tab("Bob")
    office, held = Office(project), bob.queue
    assert not {*office.tab("Cy").queue} & {*ann.queue, *held}
    bob.post = office.post
    assert bob.sync()["queue"][: len(held)] == held
    later(_seats.LEASE + 1)
    assert {*office.tab("Di").queue} <= {*ann.queue, *held, *office.shared.seats.slots}
    assert all(x.by in (None, "Di") for x in office.shared.seats.slots.values())


def test_sheets_and_the_page_share_no_row_and_learn_from_each_other(tmp_path):
    project = start(tmp_path, customers(IDS[:40]))
    office = Office(project)
    tab = office.tab()
    with locked(project.folder / "page"):
        sheet = project.next(20)
    assert not {*tab.queue} & {*ids_in(sheet)}
    on_page = office.work(tab, sign, 40)
    assert sorted([*on_page, *ids_in(sheet)]) == IDS[:40]
    on_sheet = fill(sheet)
    office.settle(tab)
    assert tab.reply["counts"]["labeled"] == 40
    assert project.labels() == on_page | on_sheet


def test_rows_of_a_page_that_has_ended_go_on_sheets(tmp_path):
    project = start(tmp_path, customers(IDS[:10]))
    Office(project).tab()
    assert sorted(ids_in(project.next(10))) == IDS[:10]


def test_a_sheet_that_comes_during_a_choice_wins(tmp_path, monkeypatch):
    project = start(tmp_path, customers(IDS[:10]))
    office = Office(project)
    choose, sheets = office.chooser._choose, []

    def overtaken(*arguments):
        chosen = choose(*arguments)
        sheets.extend([] if sheets else [project.next(8)])
        return chosen

    monkeypatch.setattr(office.chooser, "_choose", overtaken)
    assert sorted([*office.tab().queue, *ids_in(sheets[0])]) == IDS[:10]


def test_a_slip_in_a_sheet_is_named_and_stops_nobody(project):
    office = Office(project)
    tab = office.tab()
    hand_in(project, "bob.csv", [IDS[0], "yse"])
    assert len(office.work(tab, sign, 6)) == 6
    assert "bob.csv, row 2: 'yse'" in tab.reply["faults"][0]
    hand_in(project, "bob.csv", [IDS[0], "yes"])
    office.settle(tab)
    assert not tab.reply["faults"]


def test_it_follows_the_pool_and_the_settings(tmp_path):
    project = start(tmp_path, customers(IDS[:6]))
    office = Office(project)
    given = office.work(tab := office.tab(), sign, 6)
    header, *rows = customers(IDS[:9])
    write_csv(tmp_path / "pool.csv", [header, *rows[::-1]])
    path = project.folder / "project.json"
    path.write_text(path.read_text().replace('"no"]', '"no", "maybe"]'))
    office.chooser._watch._due = 0
    office.settle(tab)
    assert [name for name, _ in tab.setup["classes"]] == ["yes", "no", "maybe"]
    assert sorted(given | office.work(tab, sign, 6)) == IDS[:9]


def test_a_row_that_is_out_is_read_again_when_the_pool_changes(project, tmp_path):
    office = Office(project)
    own, rows = (tab := office.tab()).queue[0], customers()
    rows[1 + IDS.index(own)][2] = "Mended"
    write_csv(tmp_path / "pool.csv", rows)
    office.chooser._watch._due = 0
    office.settle(tab)
    assert field(tab.cards[own], "town") == "Mended"


def test_a_search_with_no_classes_has_a_way_to_say_no(tmp_path):
    tab = Office(start(tmp_path, classes=None, find="relevant")).tab()
    assert [name for name, _ in tab.setup["classes"]] == ["relevant", "irrelevant"]


def test_rows_known_by_their_order_may_not_move(tmp_path):
    rows = customers()
    project = start(tmp_path, rows, id=None, ignore=["id"])
    office = Office(project)
    marked = {mark[1] for mark in office.shared.state.settings.marks}
    given = office.work(office.tab(), sign, 6)
    a, b = [int(own) for own in given if int(own) - 1 not in marked][:2]
    rows[a], rows[b] = rows[b], rows[a]
    write_csv(tmp_path / "pool.csv", rows)
    with pytest.raises(ValueError, match="is not the row that it was"):
        project.labels()


@pytest.mark.parametrize("tail", [b'{"id": "0000', b"\0" * 40, b'\0\0\0": "Ann"}\n'])
def test_a_torn_last_line_loses_nothing_else(project, tail):
    office = Office(project)
    given = office.work(office.tab(), sign, 3)
    with journal(project).open("ab") as file:
        file.write(tail)
    assert project.labels() == given
    office = Office(project)
    given |= office.work(office.tab(), sign, 3)
    assert project.labels() == given


def test_a_file_that_an_editor_saved_or_copied_reads_the_same(project):
    office = Office(project)
    given = office.work(tab := office.tab(), sign, 3)
    old = journal(project).read_bytes()
    journal(project, "Ann (copy)").write_bytes(old)
    journal(project).write_bytes(b"\xef\xbb\xbf" + old.replace(b"\n", b"\r\n").strip())
    tab.act(own := next(iter(given)), label="?")
    given |= office.work(tab, sign, 2)
    del given[own]
    assert project.labels() == given


def test_a_damaged_line_is_named_and_the_rest_can_be_exported(project, tmp_path):
    office = Office(project)
    given = office.work(office.tab(), sign, 3)
    journal(project).write_bytes(b"oops\n" + journal(project).read_bytes())
    with pytest.raises(ValueError, match=r"by-Ann.jsonl, line 1 is not an answer"):
        project.status()
    with pytest.warns(UserWarning, match="left out|Left out"):
        rows = read_csv(project.export(tmp_path / "out.csv"))
    assert {row[0]: row[1] for row in rows[1:]} == given


def test_an_answer_is_acknowledged_only_once_it_is_synced(project, monkeypatch):
    office = Office(project)
    given = office.work(tab := office.tab(), sign, 2)
    before, own = journal(project).read_bytes(), tab.queue[0]

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        tab.act(own, label="yes")
        reply = tab.sync()
    assert (reply["saved"], reply["unsaved"]) == ([], os.strerror(errno.ENOSPC))
    assert journal(project).read_bytes() == before
    assert tab.sync()["saved"]
    assert project.labels() == given | {own: "yes"}


@pytest.mark.parametrize("name", ["../../x", "CON", "<b>=1+1", "محمد", "!!!", "A" * 99])
def test_any_name_stays_a_name(project, name):
    office = Office(project)
    given = office.work(office.tab(name), sign, 1)
    (path,) = (project.folder / "page").iterdir()
    assert json.loads(path.read_text("utf-8"))["by"] == name
    assert project.labels() == given


@pytest.mark.parametrize("name", [" ", "(the pool)", "A" * 101, 5])
def test_a_name_that_cannot_be_one_is_refused(project, name):
    with pytest.raises(Refusal):
        Office(project).tab(name)


def test_a_name_is_one_person_on_the_page_and_on_sheets(project):
    office = Office(project)
    office.work(office.tab("Ann Lee"), sign, 2)
    assert project.next(2, by="ann_lee").name == "0001-Ann-Lee.csv"


@pytest.mark.parametrize(
    ("options", "typed", "label"),
    [
        ({}, " YES", "yes"),
        ({}, "maybe", "not one of the classes"),
        ({}, "", "not a label"),
        ({"classes": None}, "NA", "NA"),
        ({"classes": None}, "=1+1", "=1+1"),
        ({"classes": None}, "x" * 201, "at most 200"),
        ({"task": "multilabel"}, "no; yes", frozenset({"yes", "no"})),
        ({"task": "multilabel"}, "none", frozenset()),
        ({"task": "regression", "classes": None}, "0", 0.0),
        ({"task": "regression", "classes": None}, "$1,200.50", 1200.5),
        ({"task": "regression", "classes": None}, "1,234", "may be 1234 or 1.234"),
        ({"task": "regression", "classes": None}, "inf", "not a"),
    ],
)
def test_a_label_is_saved_only_if_it_reads_back(tmp_path, options, typed, label):
    project = start(tmp_path, **options)
    tab = Office(project).tab()
    action = tab.act(own := tab.queue[0], label=typed)
    if refusal := tab.sync()["refused"].get(action["key"]):
        assert label in refusal
        assert (project.labels(), tab.queue[0]) == ({}, own)
    else:
        assert project.labels() == {own: label}


def test_new_classes_keep_their_buttons(tmp_path):
    project = start(tmp_path, classes=None)
    office = Office(project)
    names = iter(["yes"] * 12 + ["no", "yse", "YES"])
    office.work(office.tab(), lambda card: next(names), 15)
    assert [x for x, _ in Office(project).tab().setup["classes"]] == [
        "yes",
        "no",
        "yse",
    ]
    assert project.status()["classes"] == {"no": 1, "yes": 13, "yse": 1}


def test_audit_rows_are_mixed_in_and_look_like_the_rest(project):
    office = Office(project)
    office.work(tab := office.tab(), sign, 80)
    assert len({tuple(card) for card in tab.cards.values()}) == 1
    assert "audit" not in json.dumps(tab.reply)
    status = project.status()
    assert 6 <= status["audit"]["labeled"] <= 20
    office.gauge.step()
    figures = tab.sync()["figures"]
    assert figures["estimate"] == list(status["estimates"]["accuracy"].values())
    assert figures["curve"] == [[80, *figures["estimate"]]]


@pytest.mark.parametrize("goal", [{"max_error": 0.1}, {"find": "yes", "recall": 0.8}])
def test_the_page_stops_at_a_proof_that_status_shares(tmp_path, goal):
    project, given = start(tmp_path, **goal), {}
    for _ in range(5):  # Each restart must find the draws so far.
        office = Office(project)
        given |= office.work(tab := office.tab(), sign, 40)
    office.gauge.step()
    reply, status = tab.sync(), project.status()
    assert (reply["proved"], status["proved"], tab.queue) == (True, True, [])
    assert len(given) < 160
    for key in "error_bound", "recall_bound":
        assert reply["figures"].get(key) == status.get(key)


def test_a_dispute_goes_to_a_third_person_or_to_a_review(project):
    hand_in(project, "ann.csv", [IDS[0], "yes"], [IDS[1], "yes"])
    hand_in(project, "bob.csv", [IDS[0], "no"], [IDS[1], "no"])
    office = Office(project)
    ann = office.tab("ann")
    assert not {*IDS[:2]} & {*ann.queue}
    items = office.post("review", {})["items"]
    assert [(x["id"], x["why"]) for x in items] == [(x, "disputed") for x in IDS[:2]]
    votes = office.post("row", {"id": IDS[0]})["votes"]
    assert votes == [{"by": "ann", "label": "yes"}, {"by": "bob", "label": "no"}]
    ann.act(IDS[0], label="no", review=True)
    office.settle(ann)
    assert project.labels() == {IDS[0]: "no"}
    office.work(office.tab("Cy"), lambda card: "yes", 4)
    assert project.labels()[IDS[1]] == "yes"


def test_a_review_mends_a_suspect_label_of_the_pools_own(tmp_path):
    header, *rows = customers()
    truth = ["yes" if float(row[1]) > 0 else "no" for row in rows]
    wrong = max(range(100), key=lambda at: float(rows[at][1]))
    known = [*truth[:wrong], "no", *truth[wrong + 1 : 100]] + [""] * 100
    table = [[*row, label] for row, label in zip(rows, known, strict=True)]
    project = start(tmp_path, [[*header, "old"], *table], label="old")
    office = Office(project)
    tab = office.tab()
    assert not office.post("review", {})["ready"]
    office.gauge.step()
    item = office.post("review", {})["items"][0]
    assert (item["id"], item["label"], item["suggested"]) == (IDS[wrong], "no", "yes")
    action = tab.act(IDS[wrong], label="yes", review=True)
    office.settle(tab)
    assert project.labels()[IDS[wrong]] == "yes"
    assert IDS[wrong] not in [x["id"] for x in office.post("review", {})["items"]]
    tab.act(IDS[wrong], undo=action["key"])
    office.settle(tab)
    assert project.labels()[IDS[wrong]] == "no"


def test_the_history_has_a_persons_own_answers_the_latest_first(project):
    office = Office(project)
    given = office.work(office.tab(), sign, 5)
    office.work(office.tab("Bob"), sign, 2)
    items = office.post("history", {"name": "Ann"})["items"]
    assert [(x["id"], x["label"]) for x in items] == [*given.items()][::-1]
    own = next(iter(given))
    assert office.post("history", {"name": "Ann", "search": own})["total"] == 1


def test_cards_highlight_the_words_that_matter_and_hide_hints(tmp_path):
    rng = np.random.default_rng(0)
    fillers = [f"{a}{b}ing" for a in "bcdfgh" for b in ("ak", "ol", "um", "ir")]
    rows = [
        [own, " ".join(["😀", *rng.choice(fillers, 9), word]), "yes"]
        for own, word in zip(IDS, ["Refund", "thanks"] * 100, strict=True)
    ]
    project = start(tmp_path, [["id", "text", "llm"], *rows], hints="llm")
    office = Office(project)
    office.work(
        tab := office.tab(),
        lambda card: "yes" if "Refund" in "".join(card["texts"][0]["parts"]) else "no",
        40,
    )
    card = tab.cards[tab.queue[-1]]
    parts = card["texts"][0]["parts"]
    assert "".join(parts) == rows[IDS.index(card["id"])][1]
    assert {"Refund", "thanks"} & {*" ".join(parts[1::2]).split()}
    assert not card["fields"]


def test_only_the_pools_own_images_are_served(tmp_path):
    (folder := tmp_path / "data").mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6  # turned on its side
    for path in folder / "a.jpg", tmp_path / "private.jpg":
        Image.new("RGB", (40, 20)).save(path, exif=exif)
    (folder / "link.jpg").symlink_to(tmp_path / "private.jpg")
    (folder / "text.jpg").write_text("<script>")
    names = ["a.jpg", "../private.jpg", str(tmp_path / "private.jpg"), "link.jpg"]
    columns = {"id": [*"abcde"], "x": [1.0, 2, 3, 4, 5], "file": [*names, "text.jpg"]}
    columns["blob"] = [(folder / "a.jpg").read_bytes(), b"no image", None, b"", b""]
    pq.write_table(pa.table(columns), pool := folder / "pool.parquet")
    office = Office(Project.init(tmp_path / "work", pool, id="id", ignore="file"))
    for column in "file", "blob":
        (path := tmp_path / "served").write_bytes(office.desk.image("a", column))
        with Image.open(path) as image:
            assert image.size == (20, 40)
        assert not any(office.desk.image(own, column) for own in "bcdez")
    assert office.desk.image("a", "x") is office.desk.image("a", "nothing") is None
    assert field(office.post("row", {"id": "b"})["card"], "file") == "../private.jpg"


STEP = st.tuples(
    st.sampled_from(["yes", "no", "?", "later", "undo", "resend", "restart", "think"]),
    st.integers(0, 1),
)


@settings(max_examples=15)
@given(st.lists(STEP, min_size=8, max_size=30))
def test_any_course_of_work_leaves_just_the_acknowledged_answers(steps):
    with tempfile.TemporaryDirectory() as name:
        project = start(Path(name), customers(IDS[:30]), strategy="random")
        office = Office(project)
        tabs, done, sent = [office.tab(), office.tab("Bob")], [[], []], [[], []]
        for what, who in steps:
            tab = tabs[who]
            if what == "restart":
                office = Office(project)
                tabs[0].post = tabs[1].post = office.post
            elif what == "think":
                office.settle(*tabs)
            elif what == "resend":
                tab.outbox = list(sent[who])
            elif what == "undo" and done[who]:
                last = done[who].pop()
                sent[who].append(tab.act(last["id"], undo=last["key"]))
            elif what == "later" and tab.queue:
                tab.act(tab.queue[0], later=True)
            elif what != "undo" and tab.queue:
                done[who].append(tab.act(tab.queue[0], label=what))
                sent[who].append(done[who][-1])
            assert not tab.sync()["refused"]
            assert not {*tabs[0].queue} & {*tabs[1].queue}
        answers = [(x["id"], x["label"]) for own in done for x in own]
        assert len(dict(answers)) == len(answers)
        assert project.labels() == {k: x for k, x in answers if x != "?"}


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2)
    ),
    max_leaves=4,
)


def test_a_request_of_any_shape_is_answered_or_refused(project):
    office = Office(project)
    tab = office.tab()
    action = {"id": IDS[0], "by": "Ann", "key": "abcdefgh", "label": "maybe"}
    usual = {
        "project": tab.reply["project"],
        "tab": tab.tab,
        "name": "Ann",
        "id": IDS[0],
    }

    def changes(*keys):
        return st.dictionaries(st.sampled_from(keys), JSON, max_size=2)

    @given(
        st.sampled_from(sorted(office.desk.routes)),
        changes(*usual, "holding", "actions", "setup", "search", "start"),
        changes("id", "by", "key", "undo", "later", "review"),
    )
    def ask(route, outer, inner):
        try:
            office.post(route, usual | {"actions": [action | inner]} | outer)
        except Refusal:
            return

    ask()
    assert project.labels() == {}


@pytest.mark.parametrize("n_labels", [0, 70])
def test_a_row_is_chosen_away_from_those_that_are_out(n_labels):
    rng = np.random.default_rng(0)
    cluster = np.arange(600) % 6
    X = 20 * np.eye(6)[cluster] + rng.normal(size=(600, 6)) / 10
    learner, out, excluded = ActiveLearner(X, random_state=0), [], []
    known = np.flatnonzero(cluster < 2)[:n_labels]
    learner.teach(known, cluster[known])
    for _ in range(4):
        out += query_beside(learner, 1, out, out, None).tolist()
        excluded += learner.query(1, exclude=excluded).tolist()
    assert len({*cluster[out]}) > len({*cluster[excluded]})


def test_a_second_opinion_stays_one_across_a_restart(project):
    for name, label in ("ann", "yes"), ("bob", "no"):
        hand_in(project, f"{name}.csv", *([own, label] for own in IDS[:2]))
    cy = Office(project).tab("Cy")
    assert {*cy.queue[:2]} == {*IDS[:2]}
    for own in IDS[:2]:
        cy.post = (office := Office(project)).post
        assert own in cy.sync()["queue"]
        cy.act(own, label="no")
        assert own not in cy.sync()["queue"]
        assert office.shared.log.answer("Cy", own).again
    cy.post = Office(project).post
    assert not {*cy.sync()["queue"]} & {*IDS[:2]}
