"""Serving an application until the process is interrupted."""

import logging
from wsgiref.types import WSGIApplication

from fastal._page._address import Address

#: No request of the page's own comes near this.
MOST_BYTES = 1 << 20


def serve(app: WSGIApplication, address: Address) -> None:
    """Answer requests, and raise KeyboardInterrupt at Ctrl-C."""
    from waitress import create_server

    # It would warn whenever a request waits for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(
        app,
        sockets=[address.socket],
        threads=8,
        ident="fastal",
        max_request_body_size=MOST_BYTES,
        max_request_header_size=1 << 16,
        connection_limit=400,
        channel_timeout=30,
        # Nothing goes to a temporary file, since the disk may be full.
        inbuf_overflow=2 * MOST_BYTES,
        outbuf_overflow=1 << 30,
    )
    try:
        server.run()
    finally:
        server.close()
    raise KeyboardInterrupt  # Waitress takes it for itself, and ends for nothing else.
