"""The configuration that `agent-reach init --openapi` writes."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.servers import server_of
from agent_reach.core.model import within


def starter(source: str, folder: Path, base_url: str | None) -> tuple[dict[str, Any], list[str]]:
    """The settings, and the environment variables that they read. They load before any of those is set."""
    with within(source):
        document = OpenApiDocument.open(source, Path.cwd())
    server = base_url or server_of(document, {})
    entry = {"openapi": document.url or Path(os.path.relpath(source, folder)).as_posix()}
    entry["base_url"] = (server or "${API_URL:-http://127.0.0.1:8080}").rstrip("/")
    credential, variables = _credential(document)
    settings: dict[str, Any] = {"registry": [entry]}
    if credential:
        entry["credential"] = "api"
        settings = {
            "credentials": {"api": {**credential, **({"hosts": [urlsplit(server).hostname]} if server else {})}},
            **settings,
        }
    return {"reach": settings}, [*variables, *([] if server else ["API_URL"])]


def _credential(document: OpenApiDocument) -> tuple[dict[str, Any], list[str]]:
    token = "${API_TOKEN:-replace-this-token}"
    for scheme in sorted(
        document.security_schemes(), key=lambda each: each.get("type") not in ("apiKey", "http", "basic")
    ):
        if scheme.get("type") == "apiKey" and scheme.get("in") in ("header", "query") and scheme.get("name"):
            return {"headers" if scheme["in"] == "header" else "query": {str(scheme["name"]): token}}, ["API_TOKEN"]
        if "basic" in (scheme.get("type"), str(scheme.get("scheme")).lower()):
            basic = {"username": "${API_USER:-user}", "password": "${API_PASSWORD:-replace-this-password}"}
            return {"basic": basic}, ["API_USER", "API_PASSWORD"]
        if scheme.get("type") in ("http", "oauth2", "openIdConnect"):
            return {"bearer": token}, ["API_TOKEN"]
    return {}, []
