"""The other side of gateway.py: the same OpenAPI document behind FastMCP, set up to be as fast as it can."""

import json
import sys
from pathlib import Path

import httpx2
import uvicorn
from fastmcp import FastMCP

document = json.loads(Path(sys.argv[1]).read_text())
credential = sys.argv[2]
port = int(sys.argv[3])
headers = {"Authorization": f"Bearer {credential}"}
client = httpx2.AsyncClient(base_url=document["servers"][0]["url"], headers=headers, trust_env=False)
app = FastMCP.from_openapi(document, client).http_app("/mcp", stateless_http=True, json_response=True)
uvicorn.run(app, port=port, loop="uvloop", http="httptools", log_level="critical", access_log=False)
