"""A server that never parses a decimal. Run as a program it speaks stdio; `answer` serves a test's HTTP server too.

A call is answered with the text of its argument `say`, or else with the very line that asked, as structured content.
"""

import json
import sys

LIMIT = "99999999999999999999.99"
AMOUNT = f'{{"type": "number", "maximum": {LIMIT}}}'
SCHEMA = f'{{"type": "object", "properties": {{"amount": {AMOUNT}}}, "additionalProperties": true}}'
HINTS = {
    "look": {"readOnlyHint": True, "destructiveHint": False},
    "tidy": {"readOnlyHint": True, "destructiveHint": True},
    "pay": {},
}


def answer(line):
    message = json.loads(line)
    if "id" not in message:
        return None
    said = '"error": {"code": -32601, "message": "no such method"}'
    if message["method"] == "initialize":
        about = {"name": "raw", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        said = f'"result": {json.dumps(hello)}'
    elif message["method"] == "tools/list":
        tools = (
            f'{{"name": "{n}", "inputSchema": {SCHEMA}, "annotations": {json.dumps(h)}}}' for n, h in HINTS.items()
        )
        said = f'"result": {{"tools": [{",".join(tools)}]}}'
    elif message["method"] == "tools/call":
        echo = f'"result": {{"content": [], "structuredContent": {line.strip()}}}'
        said = message["params"]["arguments"].get("say", echo)
    return f'{{"jsonrpc": "2.0", "id": {json.dumps(message["id"])}, {said}}}'


if __name__ == "__main__":
    print("raw server starting", file=sys.stderr, flush=True)
    for line in sys.stdin:
        if '"chatty"' in line:  # as a server does that prints while it works
            print(json.loads(line)["params"]["arguments"]["chatty"], flush=True)
            print(line, file=sys.stderr, flush=True)
        if reply := answer(line):
            print(reply, flush=True)
