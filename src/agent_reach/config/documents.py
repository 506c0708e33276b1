"""Reads YAML, JSON and JSON-lines files."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from agent_reach.config.syntax_hints import json_hint, refuse_lookalikes, yaml_hint
from agent_reach.config.written import keep_as_written
from agent_reach.core.errors import ConfigError
from agent_reach.core.files import read_text
from agent_reach.core.jsontext import exact_number

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_FRACTION = r"(?!-0$)-?(0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?(?<=[0-9])"


class _Loader(_Base):  # type: ignore[misc]
    """A YAML loader that reads only JSON's numbers and booleans as such: `007`, `no` and `12:30` stay text."""

    yaml_implicit_resolvers: dict[str, Any] = {}  # noqa: RUF012
    #: The document was written for the gateway, so what looks like a mistake can be refused.
    is_ours = True

    def construct_document(self, node: yaml.Node) -> Any:
        keep_as_written(node)
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(
                    problem='a template that starts with "{{" needs quotes', problem_mark=key.start_mark
                )
            if key.value in seen and self.is_ours and not getattr(node, "merged", False):
                raise yaml.MarkedYAMLError(problem=f'the key "{key.value}" appears twice', problem_mark=key.start_mark)
            seen.add(key.value)
        if self.is_ours:
            refuse_lookalikes(node)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}

    def flatten_mapping(self, node: Any) -> None:
        super().flatten_mapping(node)
        node.merged = True  # from here on it rightly repeats the keys that it overrides

    def construct_number(self, node: yaml.ScalarNode) -> float | Decimal:
        if re.fullmatch(_FRACTION, self.construct_scalar(node)):
            return exact_number(node.value)
        return float(self.construct_yaml_float(node))  # such as `!!float .inf`


for _tag, _pattern, _first in [
    ("bool", r"true|True|TRUE|false|False|FALSE", "tTfF"),
    ("null", r"~|null|Null|NULL|", ["~", "n", "N", ""]),
    ("int", r"0|-?[1-9][0-9]*", "-0123456789"),
    ("float", _FRACTION, "-.0123456789"),
    ("merge", r"<<", "<"),
]:
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), list(_first))
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_number)


def read_document(path: Path) -> Any:
    """The content of a `.json` or YAML file."""
    text = read_text(path)
    return parse_json(text) if path.suffix.lower() == ".json" else parse_yaml(text)


def read_records(path: Path) -> Iterator[tuple[str, Any]]:
    """Each record of a JSON-lines file, or of a YAML or JSON list, with its place in the file."""
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if line.strip() in ("[", "{"):
                raise ConfigError(f"line {number}: write one whole record a line, or name a JSON list *.json")
            if line.strip():
                yield f"line {number}", parse_json(line, number)
        return
    records = read_document(path)
    if not isinstance(records, list):
        raise ConfigError("must hold a list (a file with one record a line is named *.jsonl)")
    for index, record in enumerate(records):
        yield f"[{index}]", record


def parse_json(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(
            text, object_pairs_hook=_without_repeats, parse_float=exact_number, parse_constant=_not_a_number
        )
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise ConfigError(f"{place}: {error.msg}{json_hint(error)}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"from line {first_line}: {error}") from None


class _LenientLoader(_Loader):
    """The loader for other people's documents, in which the last of a repeated key wins."""

    is_ours = False


def parse_yaml(text: str, *, repeats: bool = False) -> Any:
    """`repeats` is for other people's documents, in which the last of a repeated key wins."""
    try:
        return yaml.load(text, _LenientLoader if repeats else _Loader)
    except yaml.MarkedYAMLError as error:
        # The library's own text quotes the line, which may hold a secret.
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        hint = yaml_hint(text, mark.line) if mark else ""
        raise ConfigError(f"{place}{', '.join(filter(None, [error.context, error.problem]))}{hint}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ConfigError(f"is not valid YAML: {str(error).splitlines()[0]}") from None
    except (LookupError, AttributeError, TypeError):  # which the library lets out for `!!bool maybe`
        raise ConfigError("is not valid YAML: a value does not fit its !! tag") from None


def _not_a_number(word: str) -> None:
    raise ValueError(f"{word} is not a JSON value")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError(f'the key "{Counter(key for key, _ in pairs).most_common(1)[0][0]}" appears twice')
    return mapping
