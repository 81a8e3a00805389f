import json
import os

import pytest

from benchmarks.clients import Tab, chromium
from fastal._project._desk._chooser import Chooser
from fastal._project._desk._desk import Desk
from fastal._project._desk._gauge import Gauge
from fastal._project._desk._shared import Shared


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTAL_CACHE", str(tmp_path / "cache"))


class Office:
    """A desk whose threads take their steps only when they are told to."""

    def __init__(self, project):
        self.shared = Shared(project._read())
        self.chooser, self.gauge = Chooser(self.shared), Gauge(self.shared)
        self.desk = Desk(self.shared, None)
        # With no clock in it, a queue has seven rows, and a test is the same each time.
        self.shared.seats._time = lambda tab: None
        wanted = self.shared.seats.wanted
        self.shared.seats.wanted = lambda delay: wanted(10)

    def post(self, route, request):
        reply = self.desk.routes[route](json.loads(json.dumps(request)))
        return json.loads(json.dumps(reply, allow_nan=False))

    def tab(self, name="Ann"):
        self.settle(tab := Tab(self.post, name))
        return tab

    def settle(self, *tabs):
        for tab in tabs:
            tab.sync()
        while self.chooser.step():
            pass
        for tab in tabs:
            tab.sync()

    def work(self, tab, oracle, count):
        """Answer up to so many rows, a queue at a time, and return the answers."""
        given = {}
        while tab.queue and len(given) < count:
            for own in tab.queue[: count - len(given)]:
                assert own not in given
                given[own] = tab.act(own, label=oracle(tab.cards[own]))["label"]
            self.settle(tab)
        return given


def field(card, name):
    return next(x["text"] for x in card["fields"] if x["name"] == name)


def sign(card):
    return "yes" if float(field(card, "x")) > 0 else "no"


@pytest.fixture(scope="module")
def browser():
    if chromium() is None:
        if os.environ.get("FASTAL_BROWSER"):
            pytest.fail("there is no browser")
        pytest.skip("the page's browser tests need Chromium or Chrome on the PATH")
    from playwright.sync_api import sync_playwright

    # Chromium hangs under the sanitizer that `.ci/slow` preloads.
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium(), env=env)


@pytest.fixture
def page(browser):
    """A tab that fails its test on any error of a script or breach of the policy."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(90_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda x: "Policy" in x.text and faults.append(x.text))
        yield context.new_page()
    assert not faults
