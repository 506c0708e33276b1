"""The address that a document gives for its API."""

import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import SLOT, as_list


def server_of(document: OpenApiDocument, keys: dict[str, Any]) -> str | None:
    root = document.root
    if document.is_swagger:
        here = urlsplit(document.url or "")
        schemes = as_list(keys.get("schemes") or root.get("schemes")) or [here.scheme or "https"]
        host = str(root.get("host") or here.netloc)
        url = f"{'https' if 'https' in schemes else 'http'}://{host}" if "://" not in host else host
        return f"{url.rstrip('/')}/{str(root.get('basePath') or '').lstrip('/')}" if host else None
    server = document.resolve(next(iter(as_list(keys.get("servers")) or as_list(root.get("servers"))), None))
    variables = document.resolve(server.get("variables"))
    url = SLOT.sub(
        lambda slot: str(document.resolve(variables.get(slot[1])).get("default", slot[0])), str(server.get("url", "/"))
    )
    try:
        url = urljoin(document.url or "https:", url)
    except ValueError:
        return None
    return url if re.fullmatch(r"https?://[^/{}]+[^{}]*", url) else None
