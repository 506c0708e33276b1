"""The other side of gateway.py: the same OpenAPI document behind FastMCP, set up to be as fast as it can."""

import json
import sys
from pathlib import Path

import httpx2
import uvicorn
import uvloop
from fastmcp import FastMCP

document = json.loads(Path(sys.argv[1]).read_text())
credential = sys.argv[2]
headers = {"Authorization": f"Bearer {credential}"}
client = httpx2.AsyncClient(base_url=document["servers"][0]["url"], headers=headers, trust_env=False)
server = FastMCP.from_openapi(document, client)
if sys.argv[3] == "stdio":
    uvloop.run(server.run_stdio_async(show_banner=False))
else:
    app = server.http_app("/mcp", json_response=True)  # a request of 2026-07-28 is stateless whatever is set here
    uvicorn.run(app, port=int(sys.argv[3]), loop="uvloop", http="httptools", log_level="critical", access_log=False)
