"""An MCP server written by hand, as the SDK would refuse some of what it sends."""

import json
import sys

DRAFT_4 = {"type": "object", "properties": {"n": {"type": "number", "minimum": 0, "exclusiveMinimum": True}}}
TOOLS = [
    {"name": "read_file", "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}}},
    {"name": "old_tool", "inputSchema": DRAFT_4},
]
CONTENT = [{"type": "text", "text": "Found 2 rows."}, {"type": "image", "data": "AAAA", "mimeType": "image/png"}]
ABOUT = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
RESULTS = {
    "initialize": ABOUT,
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": CONTENT, "structuredContent": {"rows": [1, 2]}},
}
if sys.argv[1:]:  # the result to give, whatever the tool has promised
    TOOLS[:] = [TOOLS[0] | {"outputSchema": {"type": "object", "required": ["total"]}}]
    RESULTS["tools/call"] = json.loads(sys.argv[1])

for request in map(json.loads, sys.stdin):
    if "id" in request:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
        if request["method"] in RESULTS:
            reply = {"result": RESULTS[request["method"]]}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
