"""Questions, each with the tools that answer it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_reach.auth.rights import may_call
from agent_reach.catalog.registry import Index
from agent_reach.config.documents import read_records
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, ConfigError, did_you_mean
from agent_reach.core.model import within
from agent_reach.services.search import MAX_QUERY


@dataclass(frozen=True, slots=True)
class Case:
    """One query of an evaluation, with the tools that should be found for it."""

    query: str
    #: Empty when nothing should match.
    tools: tuple[str, ...]
    #: What a model should call the first tool with. Search does not read it.
    args: Any = None
    #: Where it is in its file.
    place: str = ""


def read_cases(path: Path, index: Index, caller: Caller) -> list[Case]:
    """Every case of the file, with tools under the names that search gives. Raises ConfigError."""
    cases = []
    with within(str(path)):
        for place, record in read_records(path):
            with within(place):
                query = _query(record)
                names = _names(record)
                tools = dict.fromkeys(_tool(name, index, caller) for name in names)
            cases.append(Case(query, tuple(tools), record.get("args"), place))
        if not cases:
            raise ConfigError('holds no cases; write one a line, such as {"query": "…", "tools": ["…"]}')
    return cases


def _query(record: Any) -> str:
    if not isinstance(record, dict):
        raise ConfigError('must be an object with "query" and "tools"')
    query = record.get("query")
    if not isinstance(query, str) or not query.strip():
        raise ConfigError("query: is required, as text")
    try:
        check_label("query", query, MAX_QUERY)
    except BadRequest as error:
        raise ConfigError(str(error)) from None
    return query


def _names(record: dict[str, Any]) -> list[str]:
    names = record.get("tools")
    if isinstance(names, str):
        return [names]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ConfigError("tools: is required, as a list of names; write [] when nothing should match")
    return names


def _tool(name: str, index: Index, caller: Caller) -> str:
    compiled = index.find(name) or index.find(name.strip())
    if compiled is None or compiled.builtin:
        known = (each for each, compiled in index.latest.items() if not compiled.builtin)
        raise ConfigError(f'tools: there is no tool named "{name[:200]}"{did_you_mean(name[:200], known)}')
    if not may_call(caller, index.latest[compiled.tool.name]):
        raise ConfigError(
            f'tools: the caller may not call "{name}", so cannot find it; give a --user or --agent who may'
        )
    return compiled.tool.name
