"""The WSGI application: who is let in, and what there is to ask for."""

import hmac
import json
import re
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

Routes = Mapping[str, Callable[[dict[str, Any]], dict[str, Any]]]
Images = Callable[[str, str], bytes | None]
_Reply = tuple[HTTPStatus, str, bytes]

# Any port will do, since a tunnel may start at another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
_TYPES = {
    "html": "text/html; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "js": "text/javascript; charset=utf-8",
    "svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Refusal(ValueError):
    """A fault in a request, in words for the person who made it."""


def application(secret: str, routes: Routes, images: Images) -> WSGIApplication:
    """Return the page, with JSON routes and a source of JPEG files by id and column."""
    static = {
        file.name: (_TYPES[kind], file.read_bytes())
        for file in (files("fastal._page") / "static").iterdir()
        if (kind := file.name.rpartition(".")[2]) in _TYPES
    }
    static[""] = static.pop("index.html")

    def reply(request: WSGIEnvironment) -> _Reply:
        host = request.get("HTTP_HOST", "").lower()
        if not _LOOPBACK.fullmatch(host):
            return _plain(HTTPStatus.FORBIDDEN, "This page answers only on localhost.")
        if request.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}":
            return _plain(HTTPStatus.FORBIDDEN, "Other sites may not use this page.")
        given, slash, name = request["PATH_INFO"][1:].partition("/")
        if not (hmac.compare_digest(given.encode(), secret.encode()) and slash):
            advice = "Open the whole address that `fastal label` printed."
            return _plain(HTTPStatus.FORBIDDEN, advice)
        method = request["REQUEST_METHOD"]
        if method == "POST" and name in routes:
            return _answered(routes[name], request)
        if method == "GET" and name in static:
            return HTTPStatus.OK, *static[name]
        if method == "GET" and name == "image":
            query = parse_qs(request.get("QUERY_STRING", ""))
            if data := images(*(query.get(key, [""])[0] for key in ("id", "column"))):
                return HTTPStatus.OK, "image/jpeg", data
        return _plain(HTTPStatus.NOT_FOUND, "There is nothing here.")

    def app(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        status, kind, body = reply(request)
        headers = _HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}
        start(f"{status.value} {status.phrase}", list(headers.items()))
        return [body]

    return app


def _answered(route: Callable[[Any], Any], request: WSGIEnvironment) -> _Reply:
    try:
        asked = json.loads(request["wsgi.input"].read())
        # Half of a surrogate pair is valid JSON, but no file could hold it.
        json.dumps(asked, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        asked = None
    if not isinstance(asked, dict):
        return _plain(HTTPStatus.BAD_REQUEST, "The request must be a JSON object.")
    try:
        answer = route(asked)
    except Refusal as error:
        return _plain(HTTPStatus.BAD_REQUEST, str(error))
    return HTTPStatus.OK, "application/json", json.dumps(answer).encode()


def _plain(status: HTTPStatus, text: str) -> _Reply:
    return status, "text/plain; charset=utf-8", text.encode(errors="replace")
