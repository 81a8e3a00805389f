"""``fastal label`` in a process of its own, and stand-ins for the people who use it."""

import json
import secrets
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

Json = dict[str, Any]


class Server:
    """The command, started with these arguments."""

    def __init__(self, *arguments: str | Path) -> None:
        self._command = [sys.executable, "-m", "fastal", *arguments, "--no-browser"]
        self.start()

    def start(self) -> None:
        """Start it, and wait for the address."""
        self.process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout is not None
        self.url = self.process.stdout.readline().strip()

    def kill(self) -> None:
        """End it with no warning."""
        self.process.kill()
        self.process.communicate()

    def post(self, route: str, request: Json) -> Json:
        """Return the reply to a request."""
        data = json.dumps(request).encode()
        with build_opener(ProxyHandler({})).open(self.url + route, data, 60) as reply:
            return dict(json.load(reply))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()


class Tab:
    """Does what the page's script does, with no browser."""

    def __init__(self, post: Callable[[str, Json], Json], name: str) -> None:
        self.post, self.name, self.tab = post, name, secrets.token_hex(8)
        self.outbox: list[Json] = []
        self.cards: dict[str, Json] = {}
        self.queue: list[str] = []
        self.reply = post("sync", {})
        self.setup = self.reply["setup"]

    def act(self, own: str, **what: Any) -> Json:
        """Note an action, which the next ``sync`` sends."""
        action = {"id": own, "by": self.name, "key": secrets.token_hex(8), **what}
        self.outbox.append(action)
        self.queue = [other for other in self.queue if other != own]
        return action

    def sync(self) -> Json:
        """Send what waits, and take in the reply."""
        request = {"project": self.reply["project"], "setup": self.setup["revision"]}
        request |= {"tab": self.tab, "name": self.name, "actions": self.outbox}
        holding = {own: self.cards[own]["revision"] for own in self.queue}
        self.reply = reply = self.post("sync", request | {"holding": holding})
        over = {*reply["saved"], *reply["refused"]}
        self.outbox = [action for action in self.outbox if action["key"] not in over]
        self.cards |= {card["id"]: card for card in reply["cards"]}
        waiting = {action["id"] for action in self.outbox}
        self.queue = [own for own in reply["queue"] if own not in waiting]
        self.setup = reply.get("setup", self.setup)
        return reply


def chromium() -> str | None:
    """Return the path of a browser that Playwright can drive, if there is one."""
    names = "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)
