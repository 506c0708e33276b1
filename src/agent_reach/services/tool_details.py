"""What `reach_search` and `reach_schema` tell a model about tools."""

from typing import Any

from agent_reach.arguments.stand_ins import LISTABLE
from agent_reach.arguments.subschemas import rewritten
from agent_reach.arguments.walk import leading_name
from agent_reach.auth import rights
from agent_reach.catalog.compiled_tool import LONG_DESCRIPTION, CompiledTool
from agent_reach.catalog.formats.listing import bounded
from agent_reach.catalog.formats.mcp import mcp_tool
from agent_reach.catalog.formats.outline import (
    find_part,
    more_of,
    named_parts,
    outline,
    part_outline,
    schema_call,
    size_of,
)
from agent_reach.catalog.formats.schemas import listed_schema
from agent_reach.channels.base import Request
from agent_reach.core.errors import BadRequest
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.reply import Reply
from agent_reach.core.text import cut, inline
from agent_reach.pipeline.config_snapshot import ConfigSnapshot

SEARCH_CHARS = 8000
SCHEMA_CHARS = 16_000
#: Room in a summary for its first or last line, and for the gateway's notes.
_MARGIN = 200
#: Of each tool in a search's `output`, which is dropped from the envelope if five of them pass 64 KiB.
_MAX_FOUND = 12_000


def found_tools(found: list[CompiledTool], say: Translator) -> Reply:
    """Each comes with its arguments. Short schemas are whole, and long ones share the rest, the best hit's doubly."""
    tools = [bounded(compiled, mcp_tool, _MAX_FOUND) for compiled in found]
    heads = [_head(compiled, tool["name"], say) for compiled, tool in zip(found, tools, strict=True)]
    schemas = [rewritten(listed_schema(compiled), _with_null_as_a_type) for compiled in found]
    texts = [dumps(schema) for schema in schemas]
    room = SEARCH_CHARS - _MARGIN - sum(len(head) + 4 for head in heads)
    weights = {place: 1 if place else 2 for place in range(len(found))}
    for place in sorted(weights, key=lambda place: len(texts[place]) / weights[place]):
        share = room * weights[place] // sum(weights.values())
        if len(texts[place]) > share and (found[place].is_long or len(texts[place]) > room):
            texts[place] = _outline_text(found[place], schemas[place], share)
        room -= len(texts[place])
        del weights[place]
    lines = [f"{head}\n  {text}" for head, text in zip(heads, texts, strict=True)]
    return Reply({"match": True, "tools": tools}, summary="\n".join([say("found_tools"), *lines]), is_schema=True)


def _with_null_as_a_type(schema: dict[str, Any]) -> dict[str, Any]:
    """The short way to write a plain value that may be null."""
    match schema.get("anyOf"):
        case [{"type": str(kind)} as value, {"type": "null"}] if kind != "object" and not value.keys() & {
            "enum",
            "const",
        }:
            others = {key: each for key, each in schema.items() if key != "anyOf"}
            return {**value, "type": [kind, "null"], **others}
    return schema


def _head(compiled: CompiledTool, name: str, say: Translator) -> str:
    tool = compiled.tool
    facts = [say(f"risk_is_{tool.risk}"), *([say("gate_waits")] if tool.gate != "none" else [])]
    about = inline(compiled.shown_description)
    if len(compiled.shown_description) > LONG_DESCRIPTION:
        hint = f" {more_of(compiled)}"
        about = cut(about, LONG_DESCRIPTION - len(hint)) + hint
    return f"{name} ({say('comma').join(facts)}): {cut(about, LONG_DESCRIPTION)}"


def _outline_text(compiled: CompiledTool, schema: dict[str, object], chars: int) -> str:
    """An outline's limit is on its longest form, so that of the compact text is found by a second try."""
    shortened = outline(compiled, schema, chars)
    text = dumps(shortened)
    longer = dumps(outline(compiled, schema, int(chars * 0.98 * size_of(shortened) / len(text))))
    return longer if len(text) < len(longer) <= chars else text


def schema_part(snapshot: ConfigSnapshot, request: Request) -> Reply:
    """Raises BadRequest. A tool that the caller may not call is treated as one that does not exist."""
    say = snapshot.say
    name = request.args["tool"]
    compiled = snapshot.registry.index.find(name)
    if compiled is None or not rights.may_call(request.caller, compiled):
        raise BadRequest(say("unknown_tool", name=cut(inline(name), 80)))
    path = request.args.get("path") or ""
    schema = listed_schema(compiled)
    part, rest = find_part(compiled, schema, _as_listed(path, compiled))
    if rest:
        names = cut(say("comma").join(map(inline, named_parts(part))), 1200) or "-"
        raise BadRequest(say("no_such_part", step=cut(inline(rest), 80), place=part.path or name, names=names))
    about = "" if path else f"{compiled.shown_description}\n"
    page = SCHEMA_CHARS - _MARGIN - len(schema_call(compiled, path))
    is_whole = not path and len(about) + len(dumps(schema)) <= page
    shown = schema if is_whole else part_outline(part, max(page - len(about), page // 2))
    text = about + dumps(shown)
    if len(text) <= page:
        return Reply({"tool": name, "path": part.path, "schema": shown}, summary=text, is_schema=True)
    start = request.args.get("offset") or 0
    if start >= len(text):
        raise BadRequest(say("past_the_part", length=len(text)))
    end = start + page
    hint = f"\n{say('part_goes_on', call=schema_call(compiled, path, end))}" if end < len(text) else ""
    return Reply({"tool": name, "path": part.path, "text": text[start:end]}, summary=text[start:end] + hint)


def _as_listed(path: str, compiled: CompiledTool) -> str:
    """A path may begin with an argument's own name, or with the substitute of any format."""
    listed = {}
    for stand_in, name in compiled.stand_ins.items():
        listed[name] = listed[stand_in] = name if LISTABLE.fullmatch(name) else stand_in
    first = leading_name(path, listed)
    return path if first is None else listed[first] + path.removeprefix(first)
