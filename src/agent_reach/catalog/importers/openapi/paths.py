"""A path as routers and generators write it, read as a plain template."""

import re
from dataclasses import dataclass
from typing import Any

_SLOT = re.compile(
    r"\{(?P<before>\*{1,2}|\+)?(?P<name>[\w.-]+?)"
    r"(?P<after>[*+?]|\.\.\.|:(?:[^{}]|\{[^{}]*\})*|=[^{}]*)?\}"
)
_KEEPS_SLASHES = ("allowReserved", "x-ms-skip-url-encoding", "x-multi-segment")


@dataclass(frozen=True)
class PathTemplate:
    """A path whose slots are all `{name}`, with what the router's syntax said of them."""

    text: str
    #: The slots whose value may hold slashes.
    greedy: frozenset[str]
    #: The pattern of each slot that is written as `{name=shelves/*}`.
    patterns: dict[str, str]


def read_path(path: str) -> PathTemplate:
    """`/:id`, `{/id}`, `{id:[0-9]+}` and `{id+}` become `{id}`, and `{?page}` is dropped."""
    path = re.sub(r"\{[?&][^{}]*\}", "", path)
    path = re.sub(r"\{/([\w.-]+\*?)\}", r"/{\1}", path)
    path = re.sub(r"/:(\w+)([*+](?=/|$))?", r"/{\1\2}", path)
    path = re.sub(r"/\*([A-Za-z]\w*)$", r"/{*\1}", path)
    slots = list(_SLOT.finditer(path))
    greedy = frozenset(each["name"] for each in slots if each["before"] or _spans_segments(each["after"] or ""))
    templates = {each["name"]: each["after"][1:] for each in slots if (each["after"] or "").startswith("=")}
    patterns = {name: _pattern_of(each) for name, each in templates.items() if "/" in each}
    return PathTemplate(_SLOT.sub(r"{\g<name>}", path), greedy, patterns)


def keeps_slashes(parameter: dict[str, Any]) -> bool:
    """Whether a path parameter's own keys say that its value may span segments."""
    return any(parameter.get(key) in (True, "true") for key in _KEEPS_SLASHES)


def _spans_segments(rule: str) -> bool:
    if rule.startswith("="):
        return "/" in rule or "**" in rule
    if not rule.startswith(":"):
        return rule in ("*", "+", "...")
    try:
        return rule == ":path" or re.fullmatch(rule[1:].strip(), "a/b") is not None or rule.startswith((":.*", ":.+"))
    except re.error:
        return False


def _pattern_of(template: str) -> str:
    wildcards = {"*": "[^/]+", "**": ".+"}
    segments = (wildcards.get(each) or re.sub(r"([^\w-])", r"\\\1", each) for each in template.split("/"))
    return f"^{'/'.join(segments)}$"
