"""An MCP server that costs little, with the shop's read as its one tool.

At `/stateless` it speaks 2026-07-28 in JSON. At `/session` it speaks 2025-11-25 in events, as the official servers do.
"""

import json

import rig

_STOCK = rig.stock()
_TOOL = {
    "name": "read",
    "inputSchema": {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]},
    "annotations": {"readOnlyHint": True},
}
_OFFERED = {"capabilities": {"tools": {}}}
_COMPLETE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_RESULTS = {
    "server/discover": {**_OFFERED, **_COMPLETE, "supportedVersions": [rig.STATELESS]},
    "initialize": {**_OFFERED, "protocolVersion": rig.WITH_A_SESSION, "serverInfo": {"name": "shop", "version": "1"}},
    "ping": {},
    "tools/list": {**_COMPLETE, "tools": [_TOOL]},
    "tools/call": {
        "resultType": "complete",
        "content": [{"type": "text", "text": json.dumps(_STOCK, ensure_ascii=False)}],
        "structuredContent": _STOCK,
        "isError": False,
    },
}
_ENCODED = {method: json.dumps(result, ensure_ascii=False).encode() for method, result in _RESULTS.items()}
_NO_SESSION = b'{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Bad Request: Missing session ID"}}'
_JSON = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
_EVENTS = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nMcp-Session-Id: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
)


class McpShop(rig.Messages):
    def take(self, head, body):
        if head.startswith(b"GET"):  # the session's own stream, which stays open
            return self.transport.write(_EVENTS)
        message = json.loads(body or "{}")
        if "id" not in message:
            return self._send_json(b"202 Accepted", b"")
        result = _ENCODED[message["method"]]
        reply = b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (json.dumps(message["id"]).encode(), result)
        if head.startswith(b"POST /stateless"):
            return self._send_json(b"200 OK", reply)
        if message["method"] == "server/discover":
            return self._send_json(b"400 Bad Request", _NO_SESSION)
        event = b"event: message\r\ndata: %b\r\n\r\n" % reply
        for piece in (_EVENTS, b"%x\r\n%b\r\n" % (len(event), event), b"0\r\n\r\n"):
            self.transport.write(piece)
        return None

    def _send_json(self, status, body):
        self.transport.write(_JSON % (status, len(body), body))


def sources(url):
    """Entries for a registry, whose tools are `stateless_read` and `session_read`."""
    return [{"mcp": {"url": f"{url}/{kind}"}, "prefix": f"{kind}_"} for kind in ("stateless", "session")]
