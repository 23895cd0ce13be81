"""An MCP server in plain Python that starts at once, and misbehaves on cue.

Run as a script it speaks stdio.
The tool ``act`` takes ``how``: see ``_act``. The tool ``reply`` returns what it is given.
"""

import json
import os
import subprocess
import sys
import time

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


def answer(request):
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
        said = _act(params["arguments"].get("how")) if params["name"] == "act" else "the toy's own"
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


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (message := json.loads(line)):
            print(answer(message), flush=True)
