"""The configuration that `agent-reach init --openapi` writes."""

import os
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yarl import URL

from agent_reach.catalog.importers.openapi.address import guess_address, is_local, is_loopback, is_related, parse
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import OpenApiOperation, as_list, operations
from agent_reach.catalog.importers.openapi.security import KeyPlacement, choose_keys, implied_keys
from agent_reach.catalog.importers.openapi.servers import absolute, listed_servers, moved_to, own_server
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator
from agent_reach.core.model import within
from agent_reach.core.names import spell_out
from agent_reach.core.secret_names import is_secret_setting

ADDRESS = "API_URL"
DOCUMENT = "API_DOCUMENT_URL"
TOKEN = "API_TOKEN"


@dataclass
class OpenApiStarter:
    """A first configuration for one document, and what its user should know about it."""

    say: Translator
    settings: dict[str, Any] = field(default_factory=dict)
    #: The variables that it reads, each with its value if that is known already.
    variables: dict[str, str] = field(default_factory=dict)
    #: Those among them that may stay blank.
    optional: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def read(self, name: str, value: str = "") -> str:
        """The text that reads this variable."""
        self.variables[name] = value
        return f"${{{name}:?}}"

    def note(self, key: str, /, **values: object) -> None:
        self.notes.append(self.say(key, **values))


def starter(source: str, folder: Path, base_url: str | None, say: Translator) -> OpenApiStarter:
    """Its settings load before any of its variables is set. Raises ConfigError."""
    if base_url is not None and not _is_plain_url(base_url):
        raise ConfigError(say("init_bad_base_url"))
    with within(re.sub(r"(?<=//)[^/]*@|\?.*", "", source)):  # a login or a query may be a secret
        document, found = _open(source, say)
    keys = _keys(document, found)
    draft = OpenApiStarter(say)
    entry = {"openapi": _location(draft, document, source, folder)}
    own = [own_server(document, each.keys) for each in found]
    hosts: list[str] = []
    is_safe = not any(absolute(each, "https:") for each in own if each)  # to send a token wherever calls go
    if server := base_url or _guess(draft, document, own, has_credential=bool(keys)):
        main = moved_to(server, document, {})
        if "{" in main:
            raise ConfigError(say("init_open_address", url=main))
        entry["server" if any(own) else "base_url"] = _literal(main)
        draft.notes.insert(0, say("init_address", url=main))
        addresses = {moved_to(server, document, each.keys) for each in found}
        hosts = _hosts(draft, document, URL(main), addresses, has_credential=bool(keys))
        is_listed = all(_host_pattern(url) in hosts for url in map(parse, addresses) if url)
        is_safe = is_listed and (base_url is not None or not _is_exposed(URL(main), document))
    elif keys and not is_safe:
        raise ConfigError(say("init_no_address_for_key"))
    else:
        entry["server"] = draft.read(ADDRESS)
    is_silent = not document.named_security_schemes() and document.root.get("security") != []
    if keys or (is_silent and is_safe):
        credential = _credential(draft, keys) if keys else _optional_token(draft)
        entry["credential"] = "api"
        draft.settings["credentials"] = {"api": credential | ({"hosts": hosts} if hosts else {})}
    else:
        draft.note("init_no_credential")
    draft.settings["registry"] = [entry]
    return draft


def _open(source: str, say: Translator) -> tuple[OpenApiDocument, list[OpenApiOperation]]:
    try:
        document = OpenApiDocument.open(source, Path.cwd(), say)
    except ConfigError as error:
        if re.search("HTTP Error 40[13]", str(error)):
            raise ConfigError(say("init_behind_token", problem=error)) from None
        raise
    found = list(operations(document))
    if not found:
        problem = say("init_no_operations")
        raise ConfigError(say("init_behind_token", problem=problem) if document.url else problem)
    return document, found


def _is_plain_url(text: str) -> bool:
    return parse(text) is not None and re.fullmatch(r"https?://[^\s?#@{}]+", text) is not None


def _literal(text: str) -> str:
    """A document's text must not read this machine's variables."""
    return text.replace("${", "$${")


def _location(draft: OpenApiStarter, document: OpenApiDocument, source: str, folder: Path) -> str:
    if document.url is None:
        return _literal(Path(os.path.relpath(source, folder)).as_posix())
    url = URL(source)
    if url.user or any(is_secret_setting(name, value) for name, value in url.query.items()):
        return draft.read(DOCUMENT, str(url))
    return _literal(document.url)


def _guess(
    draft: OpenApiStarter, document: OpenApiDocument, own: list[str | None], *, has_credential: bool
) -> str | None:
    listed = listed_servers(document)
    if own and all(own):  # no operation uses the document's server
        listed = [own[0] or "/"]
    guess = guess_address(listed, document.url, document.served_from, _is_listening)
    if guess.url is None:
        choices = f" {draft.say('or').strip()} ".join(guess.others)
        draft.note("init_address_choices" if choices else "init_no_address", variable=ADDRESS, urls=choices)
        return None
    url = URL(guess.url)
    if has_credential and _is_exposed(url, document):
        draft.note("init_exposed_address", url=guess.url, variable=ADDRESS, safe_url=url.with_scheme("https"))
        return None
    for other in guess.others:
        draft.note("init_other_address", url=other)
    return guess.url


def _is_exposed(url: URL, document: OpenApiDocument) -> bool:
    """Whether it is public, unencrypted, and not what the user typed."""
    was_typed = document.url is not None and URL(document.url).origin() == url.origin()
    return url.scheme == "http" and not (is_local(url) or was_typed)


def _is_listening(url: URL) -> bool:
    try:
        socket.create_connection((url.host, url.port or 0), timeout=1).close()
    except OSError:
        return False
    return True


def _hosts(
    draft: OpenApiStarter, document: OpenApiDocument, main: URL, addresses: set[str], *, has_credential: bool
) -> list[str]:
    """Where the credential may go: to the API, and to operations' own servers that are beside it.

    If the API is not where its document says, those belong to another installation.
    """
    listed = [parse(absolute(each, str(main))) for each in listed_servers(document)]
    is_as_listed = any(each and each.host == main.host for each in listed)
    hosts = [_host_pattern(main)]
    for url in sorted({url.origin() for url in map(parse, addresses) if url} - {main.origin()}):
        is_beside = url.host == main.host or (is_related(url, main) and (is_as_listed or is_loopback(url)))
        is_allowed = is_beside and (url.scheme == "https" or main.scheme == "http")
        hosts += [_host_pattern(url)] if is_allowed else []
        draft.note("init_own_server", url=url)
        if has_credential and not is_allowed:
            draft.note("init_own_server_refused", host=url.host)
    if has_credential and main.scheme == "http" and not is_loopback(main):
        draft.note("init_plain_http")
    return list(dict.fromkeys(hosts))


def _host_pattern(url: URL) -> str:
    return f"https://{url.host}" if url.scheme == "https" else str(url.host)


def _keys(document: OpenApiDocument, found: list[OpenApiOperation]) -> list[KeyPlacement]:
    schemes = document.named_security_schemes()
    about = str(document.resolve(document.root.get("info")).get("description") or "")
    if not schemes:
        return implied_keys([list(each.parameters) for each in found], about)
    required = [
        [
            tuple(map(str, document.resolve(each)))
            for each in as_list(keys.get("security", document.root.get("security")))
        ]
        for keys in (operation.keys for operation in found)
    ]
    return choose_keys(schemes, required, about)


def _optional_token(draft: OpenApiStarter) -> dict[str, Any]:
    """Many documents leave out the token that their API needs. A blank `bearer` sends no header."""
    draft.variables[TOKEN] = ""
    draft.optional.add(TOKEN)
    draft.note("init_optional_token", variable=TOKEN)
    return {"bearer": f"${{{TOKEN}:-}}"}


def _credential(draft: OpenApiStarter, keys: list[KeyPlacement]) -> dict[str, Any]:
    credential: dict[str, Any] = {}
    for key in keys:
        if key.place == "basic":
            credential["basic"] = {"username": draft.read("API_USER"), "password": draft.read("API_PASSWORD")}
            draft.note("init_sent_basic")
            continue
        variable = _variable_for(key, draft)
        value = key.prefix + draft.read(variable)
        if key.prefix == "Bearer ":
            credential["bearer"] = draft.read(variable)
        elif key.place == "cookie":
            headers = credential.setdefault("headers", {})
            headers["Cookie"] = "; ".join(filter(None, [headers.get("Cookie"), f"{_literal(key.name)}={value}"]))
        else:
            credential.setdefault("headers" if key.place == "header" else "query", {})[key.name] = value
        draft.note(f"init_sent_{key.place}", variable=variable, name=key.name, prefix=key.prefix)
        if key.is_bare:
            credential["find_prefix"] = True
            draft.note("init_bare_key")
    return credential


def _variable_for(key: KeyPlacement, draft: OpenApiStarter) -> str:
    """`API_TOKEN` for the first key. A further one is named for its header or parameter."""
    words = [word for word in re.findall("[A-Z0-9]+", spell_out(key.name).upper()) if word not in ("X", "API")]
    names = [TOKEN, "_".join(["API", *words]), f"API_TOKEN_{len(draft.variables) + 1}"]
    return next(name for name in names if name not in (*draft.variables, "API", ADDRESS, "API_USER", "API_PASSWORD"))
