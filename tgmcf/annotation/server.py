"""Serves the annotator on the loopback interface.

Other users of the machine and other pages in the browser can reach that interface. So every
request for data must carry a random token, which the page takes from its URL's fragment.
"""

import json
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from tgmcf.annotation.session import AnnotationSession
from tgmcf.annotation.web import build_annotator_module, read_annotator_style, read_asset

LOOPBACK_ADDRESS = "127.0.0.1"
_MAX_REQUEST_BYTES = 2**16
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class AnnotationServer(ThreadingHTTPServer):
    """An HTTP server for one session. `port` 0 selects a free port."""

    def __init__(self, session: AnnotationSession, port: int = 0) -> None:
        self.session, self.token = session, secrets.token_urlsafe(24)
        self.assets = {
            "/": ("text/html", read_asset("index.html")),
            "/annotator.css": ("text/css", read_annotator_style()),
            "/annotator.js": ("text/javascript", build_annotator_module() + read_asset("page.js")),
        }
        super().__init__((LOOPBACK_ADDRESS, port), _RequestHandler)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK_ADDRESS}:{self.server_port}/#{self.token}"

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # `HTTPServer` would also wait for a reverse DNS lookup.
        self.server_port = self.server_address[1]


class _RequestHandler(BaseHTTPRequestHandler):
    server: AnnotationServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # The tab was closed.
            return

    def do_GET(self) -> None:
        if asset := self.server.assets.get(self.path):
            self._send_body(f"{asset[0]}; charset=utf-8", asset[1].encode())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        """Answer with one line of JSON, followed by the JPEG image if there is one."""
        authorization = self.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(authorization, f"Bearer {self.server.token}".encode()):
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        try:
            length = int(self.headers.get("Content-Length", ""))
            if not 0 < length <= _MAX_REQUEST_BYTES:
                raise ValueError
            request = json.loads(self.rfile.read(length))
            if not isinstance(request, dict) or not isinstance(request.get("edit") or {}, dict):
                raise ValueError
        except ValueError:
            self.send_error(HTTPStatus.BAD_REQUEST)
            return
        response, image = self.server.session.handle_request(request)
        self._send_body("application/octet-stream", json.dumps(response).encode() + b"\n" + image)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send_body(self, content_type: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        headers = {"Content-Type": content_type, "Content-Length": str(len(body))}
        for name, value in (headers | _SECURITY_HEADERS).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
