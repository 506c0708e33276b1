"""The MCP server. Only `server`, `sessions` and `stdio` import the SDK, which is slow to load."""
