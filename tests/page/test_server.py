import http.client
import io
import os
import signal
import socket
import stat
import sys
import time
import warnings
from contextlib import contextmanager, redirect_stderr, suppress
from urllib.parse import urlsplit

import pytest

from benchmarks.clients import Server, Tab
from benchmarks.speed import kills
from fastal import Project
from fastal._cli import main
from fastal._cli._main import _show_warning
from fastal._page import listening
from fastal._project._desk._running import running
from fastal._project._offers import Offers
from tests.project.helpers import start


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTAL_CACHE", str(folder / "cache"))
        with Server("label", start(folder).folder) as server:
            server.folder = folder / "work"
            yield server


def ask(server, path="", body=None, **headers):
    """Return the reply. A path that starts with a slash has no secret."""
    address = urlsplit(server.url)
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=60)
    path = path if path.startswith("/") else address.path + path
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    connection.request("GET" if body is None else "POST", path, body, headers)
    reply = connection.getresponse()
    reply.body = reply.read()
    connection.close()
    return reply


def test_only_the_page_itself_is_let_in(server, capsys):
    secret = urlsplit(server.url).path
    assert server.url.startswith("http://127.0.0.1:")
    assert len(secret) > 30
    policy = ask(server).headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy
    for path in "/", "/main.js", "/sync", secret[:-1], secret[:-2] + "/", "/%FF/":
        assert ask(server, path).status == ask(server, path, b"{}").status == 403
    for host in "example.test", "127.0.0.1.example.test", "localhost@example.test", "":
        assert ask(server, Host=host).status == 403
    for origin in "http://example.test", "null", "http://127.0.0.1:1":
        assert ask(server, "sync", b"{}", Origin=origin).status == 403
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert ask(server, "sync", b"{}", **tunnel).status == 200
    for path in "../project.json", "%2e%2e/_app.py", "sync", "image?id=000001&column=x":
        assert ask(server, path).status == 404
    for body in b"", b"[]", b"\xff", b"[" * 100_000, b'{"name": "\\ud800"}':
        assert ask(server, "sync", body).status == 400
    # The refusal comes before any of the body.
    assert ask(server, "sync", b"", Content_Length=str(10**10)).status == 413

    assert main(["label", str(server.folder), "--no-browser"]) == 1
    assert "is running already" in capsys.readouterr().err


def test_the_address_outlives_a_crash_but_not_ctrl_c(tmp_path):
    cache = tmp_path / "cache"

    def visit(error):
        with suppress(error), listening(tmp_path, None, cache) as address:
            found = address.socket.getsockname(), address.secret
            raise error
        return found

    first = visit(RuntimeError)
    assert first[0][0] == "127.0.0.1"
    assert visit(KeyboardInterrupt) == first
    second = visit(RuntimeError)
    assert (second[0], second[1] == first[1]) == (first[0], False)
    if os.name == "posix":
        (note,) = (cache / "pages").iterdir()
        assert stat.S_IMODE(note.stat().st_mode) == 0o600
        assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    with socket.create_server(first[0]):
        assert not {*visit(RuntimeError)} & {*second}
        with pytest.raises(OSError, match="is in use"):
            listening(tmp_path, first[0][1], cache).__enter__()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_the_demo_serves_the_digits_until_ctrl_c(request):
    # A shell's background job ignores Ctrl-C, and would pass that on to the server.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    with Server("demo", "--label") as server:
        tab = Tab(server.post, "You")
        while not tab.sync()["queue"]:
            time.sleep(0.05)
        image = ask(server, f"image?id={tab.queue[0]}&column=digit")
        assert (image.headers["Content-Type"], image.body[:2]) == (
            "image/jpeg",
            b"\xff\xd8",
        )
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0


def test_kills_lose_and_double_nothing(tmp_path):
    found = kills.run(tmp_path, n_people=4, n_answers=200, n_kills=2, n_rows=2000)
    assert found["acknowledged"] == 200
    assert (found["lost"], found["doubled"], found["given to two"]) == (0, 0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
@pytest.mark.parametrize("fault", [OSError, RuntimeError])
def test_rows_come_again_after_a_fault_that_could_not_be_logged(
    tmp_path, monkeypatch, fault
):
    def fail_once(*arguments):
        monkeypatch.setattr(Offers, "add", add)
        raise fault("The disk is full.")

    state, add = start(tmp_path)._read(), Offers.add
    monkeypatch.setattr(Offers, "add", fail_once)
    with full_stderr(), warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = _show_warning
        with running(state, None) as desk:
            tab = Tab(lambda route, request: desk.routes[route](request), "Ann")
            deadline = time.monotonic() + 60
            while not tab.sync()["queue"] and time.monotonic() < deadline:
                time.sleep(0.05)
    assert tab.queue
    assert Offers.add is add


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_warning_that_cannot_be_logged_stops_no_command(tmp_path, monkeypatch):
    def next_with_warning(self, **options):
        warnings.warn("A row is odd.", stacklevel=1)
        return real(self, **options)

    project, real = start(tmp_path), Project.next
    monkeypatch.setattr(Project, "next", next_with_warning)
    with full_stderr():
        assert main(["next", str(project.folder)]) == 0
    assert list((project.folder / "sheets").glob("*.csv"))


@contextmanager
def full_stderr():
    device = io.FileIO("/dev/full", "w")
    with io.TextIOWrapper(device, write_through=True) as full, redirect_stderr(full):
        yield
