"""An MCP server in plain Python that starts at once, and misbehaves on cue.

Run as a script it speaks stdio, and ``ToyHttpServer`` serves the same tools on loopback.
The tool ``act`` takes ``how``: see ``_act``. The tool ``reply`` returns what it is given.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer

COMMAND = [sys.executable, "-S", "-E", __file__]
INSTRUCTIONS = "Be kind to the toy."
TOOLS = [
    {
        "name": "reply",
        "title": "Reply",
        "description": "Return `result`.",
        "inputSchema": {"type": "object", "properties": {"result": {"type": "object"}}},
        "outputSchema": {"type": "object", "required": ["never"]},
        "annotations": {"readOnlyHint": True},
        "_meta": {"toy/colour": "red"},
    },
    {"name": "act", "inputSchema": {"type": "object", "properties": {"how": {"type": "string"}}}},
    {"name": "submit_answer", "inputSchema": {"type": "object"}},
]


def _answer(request, act):
    method, params = request["method"], request.get("params") or {}
    if method == "initialize":
        result = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "toy", "version": "1"},
            "instructions": INSTRUCTIONS,
        }
    elif method == "tools/list":  # one tool a page
        page = int(params.get("cursor", 0))
        more = {"nextCursor": str(page + 1)} if page + 1 < len(TOOLS) else {}
        result = {"tools": [TOOLS[page]], **more}
    elif params["name"] == "reply":
        result = params["arguments"]["result"]
    else:
        said = act(params["arguments"].get("how")) if params["name"] == "act" else "the toy's own"
        result = {"content": [{"type": "text", "text": json.dumps(said)}]}
    key = "error" if "code" in result else "result"
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], key: result})


def _act(how):
    if how == "whoami":
        child = subprocess.Popen(["sleep", "600"])
        return {"pid": os.getpid(), "child": child.pid, "env": dict(os.environ)}
    if how == "hang":
        time.sleep(600)
    if how == "die":
        sys.exit("the toy broke")
    if how == "huge":
        return "x" * 200_000
    while how in ("babble", "notify", "endless-line"):
        notification = '{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}\n'
        sys.stdout.write({"babble": "y\n", "notify": notification}.get(how, "y") * 1000)
    if how == "chatter":
        print("x" * 300_000, file=sys.stderr)
        print('Loading...\n{"id": 5, "level": "info"}\n{"jsonrpc": "id"')
        print('{"jsonrpc": "2.0", "method": "notifications/message", "params": {}}')
        print('{"jsonrpc": "2.0", "id": "toy-1", "method": "ping"}', flush=True)
        return json.loads(input())
    return how


class ToyHttpServer:
    """``how`` may also be an HTTP status, "html", "cut-off", "drop", "hang" or "babble"."""

    def __init__(self, authorization=None):
        self.authorization = authorization
        self.sessions = []
        self.ended = []
        self.closing = threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.toy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/mcp"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        toy = self.server.toy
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
                self._send(200, _answer(request, _act))

    def do_GET(self):
        self._send(405)

    def do_DELETE(self):
        self.server.toy.ended.append(self.headers["Mcp-Session-Id"])
        self._send(200)

    def _send(self, status, body="", content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Mcp-Session-Id", self.server.toy.sessions[-1])
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(_answer(message, _act), flush=True)
