"""The smallest stdio MCP server: one tool, and no SDK to import. It notes each start."""

import json
import sys

TOOL = {
    "name": "lookup",
    "description": "Look a name up.",
    "inputSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
}
TABLE = json.dumps({"columns": ["name"], "rows": [["Ada"]]})


def reply(method: str, params: dict[str, object]) -> dict[str, object]:
    if method == "initialize":
        server = {"capabilities": {"tools": {}}, "serverInfo": {"name": "minimal", "version": "1"}}
        return {"result": {"protocolVersion": params["protocolVersion"], **server}}
    if method == "tools/list":
        return {"result": {"tools": [TOOL]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": TABLE}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    with open(sys.argv[1], "a") as starts:  # noqa: PTH123 (pathlib would slow the start)
        starts.write(".")
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            body = reply(request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
