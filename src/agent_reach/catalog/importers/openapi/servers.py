"""The addresses that a document gives for its API."""

import re
from typing import Any
from urllib.parse import urljoin, urlsplit

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import SLOT, as_list

#: The origin may be absent, and may hold slots that have no default: `https://{tenant}.shop.example` or `{host}`.
_ORIGIN_AND_PATH = re.compile(r"((?:[^/]*:)?//[^/]*|\{[^/]*|[^/]+[.:][^/.]+(?=/|$))?(.*)", re.S)


def server_of(document: OpenApiDocument, keys: dict[str, Any]) -> str | None:
    """The address of the operation with these keys, by the document alone."""
    root = document.root
    if document.is_swagger:
        here = urlsplit(document.url or "")
        schemes = as_list(keys.get("schemes") or root.get("schemes")) or [here.scheme or "https"]
        host = str(root.get("host") or here.netloc)
        if here.port and host == here.netloc:  # a port speaks only one of them
            schemes = [here.scheme]
        url = f"{'https' if 'https' in schemes else 'http'}://{host}" if "://" not in host else host
        return f"{url.rstrip('/')}/{str(root.get('basePath') or '').lstrip('/')}" if host else None
    return absolute(own_server(document, keys) or listed_servers(document)[0], document.url or "https:")


def listed_servers(document: OpenApiDocument) -> list[str]:
    """The servers of the whole document, at least one. They may be relative."""
    root = document.root
    if not document.is_swagger:
        return [_filled(document, each) for each in as_list(root.get("servers"))] or ["/"]
    host = str(root.get("host") or "").rstrip("/")
    path = f"/{str(root.get('basePath') or '').lstrip('/')}"
    if not host or "://" in host:
        return [host + path]
    schemes = [each for each in ("https", "http") if each in as_list(root.get("schemes"))]
    return [f"{scheme}://{host}{path}" for scheme in schemes] or [f"//{host}{path}"]


def own_server(document: OpenApiDocument, keys: dict[str, Any]) -> str | None:
    """The server that an operation or its path names, unless that only repeats the document's."""
    servers = [] if document.is_swagger else as_list(keys.get("servers"))
    if not servers or (document.root.get("servers") and servers == document.root["servers"]):
        return None
    return _filled(document, servers[0])


def moved_to(server: str, document: OpenApiDocument, keys: dict[str, Any]) -> str:
    """The address of an operation when `server` stands for the document's server.

    A bare origin keeps the base path. An operation's own server stays, and a relative one is on the new origin.
    """
    origin, path = origin_and_path(server)
    if own := own_server(document, keys):
        return (absolute(own, f"{origin}/") or origin + _base_path(document, own)).rstrip("/")
    if path.strip("/"):
        return server.rstrip("/")
    listed = listed_servers(document)
    same = next((each for each in listed if origin_and_path(each)[0] == origin), listed[0])
    return (origin + _base_path(document, same)).rstrip("/")


def absolute(url: str, base: str) -> str | None:
    """None if that is no address to which a request could go."""
    try:
        url = urljoin(base, url)
    except ValueError:
        return None
    return url if re.fullmatch(r"https?://[^/{}]+[^{}]*", url) else None


def origin_and_path(url: str) -> tuple[str, str]:
    parts = _ORIGIN_AND_PATH.fullmatch(url.strip())
    assert parts
    return parts[1] or "", parts[2]


def _base_path(document: OpenApiDocument, server: str) -> str:
    origin, path = origin_and_path(server)
    return path if origin else urljoin(urlsplit(document.url or "").path or "/", path)


def _filled(document: OpenApiDocument, server: Any) -> str:
    server = document.resolve(server)
    variables = document.resolve(server.get("variables"))

    def default_of(slot: re.Match[str]) -> str:
        return str(document.resolve(variables.get(slot[1])).get("default", slot[0]))

    return SLOT.sub(default_of, str(server.get("url", "/")))
