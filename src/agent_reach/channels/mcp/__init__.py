"""The client side of MCP. `link` and what it imports load the SDK, so they are imported late."""
