"""Where the page listens, and the secret without which it answers nothing."""

import errno
import hashlib
import json
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fastal._storage._cache import PRIVATE

HOST = "127.0.0.1"


class Address(NamedTuple):
    """A socket that is listening."""

    socket: socket.socket
    secret: str

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.socket.getsockname()[1]}/{self.secret}/"


@contextmanager
def listening(project: Path, port: int | None, cache: Path) -> Iterator[Address]:
    """Yield the address, which is the last one again unless Ctrl-C ended that.

    So open pages find the server after a crash. The port stays in any case, since a
    browser keeps unsent answers by port. The note of both is the user's own, because a
    project's folder may be shared or published.
    """
    name = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()[:16]
    path = cache / "pages" / f"{name}.json"
    last_port, secret = _recalled(path)
    try:
        listener = socket.create_server((HOST, last_port if port is None else port))
    except OSError as error:
        if port is not None:
            taken = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
            raise OSError(f"Port {port} {taken}. Choose another with --port.") from None
        # Whatever has that port now may have been told the secret by an open page.
        listener, secret = socket.create_server((HOST, 0)), None
    with listener:
        port, secret = listener.getsockname()[1], secret or secrets.token_urlsafe(24)
        _remember(path, port, secret)
        try:
            yield Address(listener, secret)
        except KeyboardInterrupt:
            _remember(path, port, None)
            raise


def _recalled(path: Path) -> tuple[int, str | None]:
    with suppress(OSError, ValueError, TypeError):
        about = path.stat()
        # A team may share a cache, and anyone in it could put a secret there.
        if os.name != "posix" or (
            about.st_uid == os.getuid() and not about.st_mode & 0o77
        ):
            port, secret = json.loads(path.read_bytes())
            return int(port) & 0xFFFF, secret and str(secret)
    return 0, None


def _remember(path: Path, port: int, secret: str | None) -> None:
    with suppress(OSError):  # The next address will then be a new one.
        path.parent.parent.mkdir(PRIVATE, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "x", opener=partial(os.open, mode=0o600)) as file:
            json.dump([port, secret], file)
