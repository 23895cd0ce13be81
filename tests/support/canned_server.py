"""An MCP server that starts at once, and gives the replies in a JSON file. Usage: FILE

The file has a reply for each tool. "{calls}" in one stands for the connection's number of calls.
"""

import json
import sys
from pathlib import Path

COMMAND = [sys.executable, "-S", "-E", __file__]


def _result(request, replies, calls):
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        about = {"name": "canned", "version": "1"}
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}
    if request["method"] == "tools/list":
        return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in replies]}
    calls.append(request["params"]["name"])
    if (reply := replies[calls[-1]]) == "die":
        sys.exit("the server broke")
    text = json.dumps(reply).replace("{calls}", str(len(calls)))
    return {"content": [{"type": "text", "text": text}]}


if __name__ == "__main__":
    replies, calls = json.loads(Path(sys.argv[1]).read_text()), []
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            reply = {
                "jsonrpc": "2.0",
                "id": request["id"],
                "result": _result(request, replies, calls),
            }
            print(json.dumps(reply), flush=True)
