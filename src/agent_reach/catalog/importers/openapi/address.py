"""Guesses where an API is, from the servers that its document lists and the URL that served the document."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address

from yarl import URL

from agent_reach.catalog.importers.openapi.servers import absolute, origin_and_path

_PLACEHOLDER = re.compile(
    r"(?:^|\.)(?:example\.(?:com|org|net)|example|invalid)$"
    r"|(?:^|[.-])(?:your|my)[-_]?(?:own|domain|host|server|company|instance|site|tenant|org|subdomain)(?:name)?[.-]"
    r"|^your[-_]|^(?:host|hostname|server|domain|unused|changeme)$"
)
_INTRANET = re.compile(r"^[^.]+$|\.(?:local|internal|lan|corp|intranet|svc|home\.arpa)$")
#: Under these, as under `co.uk`, each name has another owner.
_REGISTRY = re.compile(r"(?:com?|org|net|gov|edu|ac|or|ne|go)\.[a-z]{2}")


@dataclass(frozen=True)
class AddressGuess:
    """Where the API is taken to be."""

    #: An origin, or a URL with the base path. None if the user must say.
    url: str | None
    #: Addresses that may be meant instead.
    others: tuple[str, ...] = ()


def guess_address(
    listed: list[str], source: str | None, served_from: str | None, is_listening: Callable[[URL], bool]
) -> AddressGuess:
    """`source` is the URL that the user gave for the document, and `served_from` is where that led.

    `is_listening` is asked only about another port of this machine.
    """
    if source is None:
        named = _preferred([parse(absolute(each, "https:")) for each in listed])
        return AddressGuess(str(named) if named else None)
    here = _home(URL(source), URL(served_from or source))
    origin = str(here.origin())
    servers = [parse(absolute(each, str(here))) for each in listed]
    if same := next((each for each in servers if each and each.origin() == here.origin()), None):
        return AddressGuess(str(same))
    named = _preferred(sorted(servers, key=lambda each: not (each and each.host == here.host)))
    if named is None:
        return AddressGuess(origin)
    moved = origin + origin_and_path(str(named))[1]
    if named.host == here.host and named.is_default_port() and here.is_default_port() and not is_local(here):
        return AddressGuess(str(named) if named.scheme == "https" else moved)
    if _is_elsewhere(named, here, is_listening):
        return AddressGuess(str(named), (moved,))
    if is_local(named) or is_local(here) or is_related(named, here):
        return AddressGuess(moved, (str(named),))
    return AddressGuess(None, (str(named), moved))  # a copy on a file host, or one's own instance of a product


def parse(url: str | None) -> URL | None:
    try:
        parsed = URL(url or "")
    except ValueError:
        return None
    return parsed if parsed.scheme in ("http", "https") and parsed.host else None


def is_loopback(url: URL) -> bool:
    host = url.host or ""
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host.rpartition(".")[2] == "localhost"


def is_local(url: URL) -> bool:
    """Whether it is on this machine or a private network."""
    try:
        return not ip_address(url.host or "").is_global
    except ValueError:
        return is_loopback(url) or _INTRANET.search(url.host or "") is not None


def is_related(one: URL, other: URL) -> bool:
    """Whether two hosts seem to have one owner, as `docs.shop.com`, `api.shop.com` and `shop.com` do."""
    if is_loopback(one) and is_loopback(other):
        return True
    return bool(_domains(one) & _domains(other))


def _domains(url: URL) -> set[str]:
    host = url.host or ""
    parent = host.partition(".")[2]
    is_a_domain = "." in parent and not _REGISTRY.fullmatch(parent) and not parent[-1].isdigit()
    return {host, parent} if is_a_domain else {host}


def _home(source: URL, served_from: URL) -> URL:
    """A redirect counts, unless it leads to somebody else's host or from https to http."""
    is_weaker = (source.scheme, served_from.scheme) == ("https", "http")
    here = served_from if is_related(source, served_from) and not is_weaker else source
    return here.with_user(None).with_query(None).with_fragment(None)


def _preferred(servers: list[URL | None]) -> URL | None:
    """The first, unless it is a placeholder, and over https if its host is also listed that way."""
    first = servers[0]
    if first is None or _PLACEHOLDER.search(first.host or ""):
        return None
    return next((each for each in servers if each and (each.scheme, each.host) == ("https", first.host)), first)


def _is_elsewhere(named: URL, here: URL, is_listening: Callable[[URL], bool]) -> bool:
    """Whether the document only describes the API at `named`, rather than being served by the API itself."""
    base_path = named.path.rstrip("/")
    if (base_path and here.path.startswith(f"{base_path}/")) or not is_related(named, here):
        return False
    if is_loopback(here):
        return named.port != here.port and is_listening(named)
    return named.host != here.host
