"""Hints for syntax errors that are hard to see, such as tabs, curly quotes and full-width punctuation."""

import json
import re

import yaml

_FENCE = {r"^```": "remove the Markdown fence"}
_IN_YAML = {
    r"^ *\t": "indent with spaces, not tabs",
    r"(^ *|[:-])[\u00a0\u3000]": "it has a non-breaking or full-width space where a plain one belongs",
    **_FENCE,
    r"^ *//": "a comment starts with #, and JSON has none",
    r"(^[ -]*|[{,] *)\w+：": 'it has a full-width colon; write ": "',
    r"，\s*\w+: |[]}\"']，": 'it has a full-width comma; write ", "',
    r'"[A-Za-z]:\\': "put a Windows path in single quotes",
    r"[{[,] *(\w+: +)?\$\{": "inside brackets, put ${…} in quotes",
    r"(^[ -]*|[\[{,] *|: +)\*(?![\w-]+ *([,\]}#]|$))": "put a pattern that starts with * in quotes",
}
#: By the text at which the parser stopped.
_IN_JSON = {
    **_FENCE,
    r"^(//|/\*|#)": "JSON has no comments",
    r"^[，：、【】｛｝［］]": "it has full-width punctuation where plain belongs",
    r"^[“”‘’']": 'write plain double quotes (")',
    r"^[\u00a0\u3000\u200b]": "it has a non-breaking or full-width space where a plain one belongs",
    r"^\\": "write a backslash, as in a Windows path, twice",
}
#: Keys that hold names or secrets, in which full-width punctuation would be taken for a part of the value.
_NAMES = {"roles", "required_roles", "approver_roles", "acts_for", "tools", "aliases", "x-aliases", "required"}
_NAMES |= {"include", "exclude", "redact", "grounded"}
_SECRETS = {"token", "bearer", "username", "password", "api_key", "secret", "client_id", "client_secret"}


def yaml_hint(text: str, index: int) -> str:
    """The likely cause of an error on that line, which the parser may notice a few lines late."""
    for number, line in list(enumerate(text.split("\n"), 1))[max(index - 2, 0) : index + 1]:
        for pattern, advice in _IN_YAML.items():
            if re.search(pattern, line[:1000]):
                return f" (line {number}: {advice})"
    return ""


def json_hint(error: Exception) -> str:
    """The likely cause of an error, as the end of its message."""
    if not isinstance(error, json.JSONDecodeError):
        return ""
    before = error.doc[: error.pos].rstrip()
    rest = error.doc[error.pos :]
    if not error.doc.strip():
        return " (the file is empty)"
    # Python stops at the bracket before 3.13, and at the comma from then on.
    if re.match(r",\s*[]}]|,\s*$", rest) or (before.endswith(",") and rest[:1] in ("]", "}")):
        return " (remove the trailing comma)"
    return next((f" ({advice})" for pattern, advice in _IN_JSON.items() if re.match(pattern, rest)), "")


def refuse_lookalikes(mapping: yaml.MappingNode) -> None:
    """Raises for look-alike punctuation that leaves the YAML valid.

    `roles: [a，b]` would be one role, and `{type：string}` one key.
    """
    for key, value in mapping.value:
        if _is_bare(key, r"^[\u00a0\u3000]"):
            raise _mistake(key, "indent with plain spaces, not non-breaking or full-width ones")
        if mapping.flow_style and value.value == "" and _is_bare(key, "[:：]"):
            raise _mistake(key, 'write a plain colon and a space (": ") after the key')
        in_brackets = isinstance(value, yaml.SequenceNode) and value.flow_style
        holds_names = key.value in _NAMES or (key.value == "enum" and in_brackets)
        for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            if holds_names and _is_bare(item, "[，、]|^[【［]"):
                raise _mistake(item, f"{key.value}: has full-width punctuation; write [a, b], or put it in quotes")
            if (holds_names or key.value in _SECRETS) and _is_bare(item, "^[“‘].*[”’]$"):
                raise _mistake(item, f'{key.value}: has curly quotes; write plain ones (")')


def _is_bare(node: yaml.Node, pattern: str) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and bool(re.search(pattern, node.value))


def _mistake(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
