"""The keywords of a declared schema. A validator ignores an unknown one, so `maximun` would limit nothing."""

from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.engine import Pointer
from agent_reach.arguments.subschemas import HOLDERS, MAPS
from agent_reach.core.errors import ConfigError
from agent_reach.core.names import fold

_KEYWORDS = {
    *HOLDERS,
    *MAPS,
    *("$schema", "$id", "$ref", "$anchor", "$comment", "$vocabulary"),
    *("$dynamicRef", "$dynamicAnchor", "$recursiveRef", "$recursiveAnchor"),
    *("type", "enum", "const", "format", "pattern", "minLength", "maxLength", "contentEncoding", "contentMediaType"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("required", "dependentRequired", "minProperties", "maxProperties"),
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly", "example", "nullable"),
    *("x-aliases", "x-labels", "x-region", "x-phone"),
}
#: Near a keyword, but written on purpose.
_OTHER_WORDS = {"comment", "cost", "id", "when"}


def check_keywords(schema: Any) -> list[str]:
    """A warning for each unknown keyword. Raises ConfigError for one that is a known keyword misspelt."""
    warnings = []
    for path, part in subschemas(schema):
        place = f"{'.'.join(map(str, path))}: " if path else ""
        for key in map(str, part):
            if key in _KEYWORDS or key.startswith("x-"):
                continue
            if meant := _misspelt(key):
                raise ConfigError(f'{place}unknown keyword "{key}"; did you mean "{meant}"?')
            warnings.append(f'{place}unknown keyword "{key}" is ignored; start it with "x-" if it is your own')
    return warnings


def subschemas(root: Any) -> Iterator[tuple[Pointer, dict[Any, Any]]]:
    """Every object that stands where a schema does. One that YAML repeats by an anchor is given once."""
    queue: list[tuple[Pointer, Any]] = [((), root)]
    seen = set()
    for path, part in queue:
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        yield path, part
        for key, value in part.items():
            if key in MAPS and isinstance(value, dict):
                queue += [((*path, key, str(name)), each) for name, each in value.items()]
            elif key in HOLDERS and isinstance(value, list | tuple):
                queue += [((*path, key, index), each) for index, each in enumerate(value)]
            elif key in HOLDERS:
                queue.append(((*path, key), value))


def _misspelt(key: str) -> str | None:
    """The keyword that differs only in style, or by one typo. A long one may differ by two."""
    from rapidfuzz.distance import OSA

    if key in _OTHER_WORDS:
        return None
    given = _bare(key)
    near = []
    for keyword in _KEYWORDS:
        known = _bare(keyword)
        distance = OSA.distance(given, known)
        is_long = len(known) >= 7 and abs(len(given) - len(known)) <= 1
        if is_long:
            allowed = 2
        elif len(known) >= 4 or sorted(given) == sorted(known):
            allowed = 1
        else:
            allowed = 0
        # Without its x, one of our own keywords is an ordinary word.
        if distance <= allowed and (given[:1] == "x" or known[0] != "x"):
            near.append((distance, keyword))
    return min(near)[1] if near else None


def _bare(key: str) -> str:
    return fold(key).removeprefix("$").replace("property", "properties")
