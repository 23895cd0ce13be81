"""The toy server's tools, over HTTP on loopback."""

import contextlib
import json
from http.server import BaseHTTPRequestHandler

from support.loopback import LoopbackServer
from support.toy_server import answer


class ToyHttpServer(LoopbackServer):
    """``how`` may also be an HTTP status, "html", "cut-off", "drop", "hang" or "babble"."""

    def __init__(self, authorization=None):
        super().__init__(_Handler, "/mcp")
        self.authorization = authorization
        self.sessions = []
        self.ended = []


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        toy = self.server.owner
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        how = (request.get("params") or {}).get("arguments", {}).get("how", "")
        if request.get("method") == "initialize":
            toy.sessions.append(str(len(toy.sessions)))
        with contextlib.suppress(ConnectionError):
            if self.headers["Authorization"] != toy.authorization:
                self._send(401)
            elif self.headers["Mcp-Session-Id"] in toy.ended:
                self._send(404, "{}")
            elif "id" not in request:
                self._send(202)
            elif how.isdigit() or how == "html":
                self._send(200 if how == "html" else int(how), "<html>", "text/html")
            elif how == "cut-off":
                self._send(200, '{"jsonrpc": "2.0", "id"')
            elif how == "hang":
                toy.closing.wait()
            elif how == "babble":
                self._send(200, "", "text/event-stream")
                while not toy.closing.is_set():
                    self.wfile.write(b": still here\n\n" * 1000)
            elif how != "drop":
                self._send(200, answer(request))

    def do_GET(self):
        self._send(405)

    def do_DELETE(self):
        self.server.owner.ended.append(self.headers["Mcp-Session-Id"])
        self._send(200)

    def _send(self, status, body="", content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Mcp-Session-Id", self.server.owner.sessions[-1])
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass
