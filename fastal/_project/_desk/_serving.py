"""``fastal label``: the page's server, around a project's desk."""

import webbrowser
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from fastal._page import application, listening, serve
from fastal._storage._atomic import locked
from fastal._storage._cache import default_folder

if TYPE_CHECKING:
    from fastal._project._state import State


def label(
    folder: Path,
    read: Callable[[], "State"],
    by: str | None,
    port: int | None,
    browser: bool,
) -> None:
    """Print the page's address, and serve it until Ctrl-C."""
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / "page", 2))
        except TimeoutError:
            raise ValueError(
                f"The page of {folder} is running already. Several people can open the "
                "address that it printed."
            ) from None
        address = stack.enter_context(listening(folder, port, default_folder()))
        # The browser starts while the pool is read, and its request waits until then.
        print(
            address.url,
            "Stop with Ctrl-C. Each answer is saved at once.",
            sep="\n",
            flush=True,
        )
        if browser:
            Thread(target=webbrowser.open, args=[address.url], daemon=True).start()
        state = read()
        from fastal._project._desk._running import running

        desk = stack.enter_context(running(state, by))
        serve(application(address.secret, desk.routes, desk.image), address)
