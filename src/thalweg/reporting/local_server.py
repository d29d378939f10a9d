"""Serves one page to this machine's browser, in a way that other sites' pages cannot use."""

import json
import secrets
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Lock
from typing import Any, Protocol

from thalweg.errors import ThalwegError
from thalweg.file_names import printable

_MOST_BODY_BYTES = 4 << 20

Reply = tuple[str, bytes]  # a media type, and the content


class App(Protocol):
    def page(self, token: str) -> str:
        """Its scripts carry `token` as their nonce, and send it back as X-Token."""

    def get(self, path: list[str]) -> Reply: ...

    def post(self, path: list[str], body: Any) -> Reply: ...


def as_json(value: object) -> Reply:
    return "application/json", json.dumps(value).encode()


class LocalServer(ThreadingHTTPServer):
    def __init__(self, app: App, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise ThalwegError(f"port {port}: {error.strerror}; choose another --port") from None
        self.app, self.token, self.turn = app, secrets.token_urlsafe(), Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def server_bind(self) -> None:
        # HTTPServer's own would look the host's name up.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    server: LocalServer
    timeout = 30

    def do_GET(self) -> None:
        app, token = self.server.app, self.server.token
        if self.path == "/":
            self._answer(
                lambda _: ("text/html; charset=utf-8", printable(app.page(token)).encode())
            )
        else:
            self._answer(app.get)

    def do_POST(self) -> None:
        # Another site can send a request here, but cannot read the page to learn its token.
        if not secrets.compare_digest(
            self.headers.get("X-Token", "").encode(), self.server.token.encode()
        ):
            self.send_error(HTTPStatus.FORBIDDEN)
            return

        def post(path: list[str]) -> Reply:
            if not 0 <= (length := int(self.headers["Content-Length"])) <= _MOST_BODY_BYTES:
                raise ValueError(length)
            return self.server.app.post(path, json.loads(self.rfile.read(length)))

        self._answer(post)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal is for the address, not for every request."""

    def _answer(self, work: Callable[[list[str]], Reply]) -> None:
        # A site whose name has been pointed at this machine still sends its own name.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        try:
            with self.server.turn:
                status, (kind, content) = (
                    HTTPStatus.OK,
                    work(self.path.partition("?")[0].split("/")[1:]),
                )
        except (ThalwegError, OSError) as error:
            status, kind, content = (
                HTTPStatus.CONFLICT,
                "text/plain",
                printable(error).encode(),
            )
        except (LookupError, TypeError, ValueError):
            status, kind, content = (
                HTTPStatus.BAD_REQUEST,
                "text/plain",
                b"not a request of this page's",
            )
        self.send_response(status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": str(len(content)),
            "Cache-Control": "no-store",
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Content-Security-Policy": "default-src 'self' blob:; style-src 'unsafe-inline'; "
            f"script-src 'nonce-{self.server.token}'; frame-ancestors 'none'",
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
