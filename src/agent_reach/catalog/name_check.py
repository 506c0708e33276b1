"""The names in a tool's address and templates. One that matches no argument would be sent as it is, or be empty."""

import re
from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.names import ArgumentNames, misspelt
from agent_reach.channels.base import Keys
from agent_reach.channels.shared.endpoint import slots_in
from agent_reach.core.mistakes import Mistake, closest
from agent_reach.core.model import templates_in
from agent_reach.core.tool import Tool

#: Their `endpoint` has slots, and their templates see only what all templates do. A plugin's may differ.
_WEB_CHANNELS = ("http", "rpc", "soap", "websocket")
_VARIABLES = ("args", "output", "user", "agent", "action_id")
#: After one of PostgREST's array operators, the outer braces are the array's.
_DOUBLE_BRACES = re.compile(r"(?<!\b(?:cs|cd|ov)\.)\{\{\s*(?:args\.)?([\w-]+)\s*\}\}")
_SINGLE_BRACES = re.compile(r"(?<!\{)\{\s*(?:args\.)?([\w-]+)\s*\}(?!\})")


def request_mistakes(tool: Tool, keys: Keys, names: ArgumentNames) -> Iterator[Mistake]:
    """In what is sent, and in what a deciding person reads."""
    is_web = keys.channel in _WEB_CHANNELS
    if is_web:
        endpoint = getattr(keys, "endpoint", None) or ""
        yield from (each.under("execution") for each in _in_endpoint(endpoint, names))
    for key, declared in keys:
        paths = _paths_in(declared)
        found = [*_unknown_arguments(key, paths, names), *_unknown_variables(key, paths if is_web else [], tool, names)]
        yield from (each.under("execution") for each in found)
    if tool.preview:
        yield from _unknown_arguments("preview", _paths_in(tool.preview), names)
        yield from _unknown_variables("preview", _paths_in(tool.preview), tool, names)
        for slot in _SINGLE_BRACES.finditer(tool.preview.source) if isinstance(tool.preview.source, str) else ():
            if meant := misspelt(slot[1], names.listed):
                yield Mistake(("preview",), "key_braces", {"written": slot[0], "proper": f"{{{{ {_read(meant)} }}}}"})


def rule_mistakes(tool: Tool, names: ArgumentNames) -> Iterator[Mistake]:
    """In the tool's other keys, each of which has a defined way to deal with a missing field."""
    for key in ("bind", "lock", "duplicate", "exists", "snapshot", "verify", "compensation", "result"):
        yield from _unknown_arguments(key, _paths_in(getattr(tool, key)), names)
    if tool.approve_when:
        yield from _unknown_arguments("approve_when", sorted(tool.approve_when.reads()), names)


def _in_endpoint(endpoint: str, names: ArgumentNames) -> Iterator[Mistake]:
    for doubled in _DOUBLE_BRACES.finditer(endpoint):
        yield Mistake(("endpoint",), "key_braces", {"written": doubled[0], "proper": f"{{{doubled[1]}}}"})
    rest = _DOUBLE_BRACES.sub("", endpoint)
    slots = slots_in(rest, names.listed)
    yield from filter(None, (names.mistake_in("endpoint", (slot,)) for slot in slots))
    for piece in re.split("[/?&=]", rest):  # a slot in another notation, or with a brace missing
        name = piece.lstrip("{｛<:").rstrip("}｝>")
        if name != piece and name in names.listed and name not in slots:
            yield Mistake(("endpoint",), "key_braces", {"written": piece, "proper": f"{{{name}}}"})


def _paths_in(declared: Any) -> list[tuple[str, ...]]:
    return sorted({path for template in templates_in(declared) for path in template.reads()})


def _unknown_arguments(key: str, paths: list[tuple[str, ...]], names: ArgumentNames) -> Iterator[Mistake]:
    return filter(None, (names.mistake_in(key, path[1:]) for path in paths if path[0] == "args"))


def _unknown_variables(key: str, paths: list[tuple[str, ...]], tool: Tool, names: ArgumentNames) -> Iterator[Mistake]:
    known = {*_VARIABLES, *(each.alias for each in tool.exists if each.alias)}
    for name in dict.fromkeys(path[0] for path in paths if path[0] not in known):
        argument = misspelt(name, names.listed)
        yield Mistake((key,), "key_no_variable", {"name": name}, _read(argument) if argument else closest(name, known))


def _read(argument: str) -> str:
    """The expression that reads it."""
    return f"args.{argument}" if argument.isascii() and argument.isidentifier() else f'args."{argument}"'
