"""What a source says about an operation, and what that makes it about.

An operation is about the last noun of its name, of its path and of its summary's object: `getTokenBalance` is about a
balance, and `getUserByToken` about a user.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent_reach.core.names import spell_out

_READING = (
    "get|list|read|fetch|find|search|query|select|show|view|describe|retrieve|return|lookup|export|download|watch|"
    "reveal|page|tree|count|check|verify|validate|introspect|test|ping"
)
_WRITING = (
    "create|add|new|post|put|patch|update|edit|modify|change|set|save|replace|upsert|insert|delete|remove|revoke|reset|"
    "rotate|roll|regenerate|generate|gen|renew|refresh|issue|mint|exchange|request|assign|unassign|grant|enable|disable"
)
_READS = re.compile(rf"(?:{_READING})(?:e?s)?")
_VERB = re.compile(rf"(?:{_READING}|{_WRITING})(?:e?s)?")
_LAST_VERBS = re.compile(rf"(?: (?:{_READING}|{_WRITING}|or|[0-9]+|v[0-9]*|json|async|batch|bulk|all|self|value))+$")
_PREPOSITION = re.compile(r" (?:by|for|from|in|of|on|to|with|using|via|at|as|that|which|so|when|if) .*")
#: As in `token-create-orphan`, where the last word only says of which kind.
_MADE = re.compile(r"(token|secret|password) (?:create|generate) \w+")
_ZH_READS = re.compile("查询|获取|列表|分页|详情|搜索|导出")
_ZH_LAST_VERBS = re.compile("(?:接口|查询|获取|创建|新增|添加|修改|更新|编辑|重置|刷新|生成|分配|设置)+$")
#: A longer sentence is prose, and its last word is seldom its object.
_MAX_HEADING_WORDS = 8
_MAX_CHARS = 300
_MAX_SCHEMAS = 600


@dataclass(frozen=True)
class OperationWords:
    """One operation of an OpenAPI document, a WSDL or an MCP server."""

    #: Empty if the source gives none.
    name: str
    #: Its summary, and then its description.
    text: str = ""
    method: str | None = None
    path: str = ""
    tags: tuple[str, ...] = ()
    #: It is a GET that changes something.
    acts: bool = False
    input_schema: Any = None
    #: Gives the names of the reply's text fields, or none if they are not known. Few operations need them.
    reply_fields: Callable[[], Sequence[str]] = tuple

    @cached_property
    def arguments(self) -> list[str]:
        """The names of its arguments, and of the fields inside them, outer ones first."""
        schemas = [self.input_schema]
        names: list[str] = []
        for schema in schemas:
            if not isinstance(schema, dict) or len(schemas) > _MAX_SCHEMAS:
                continue
            properties = _members(schema, "properties")
            names += properties
            schemas += [*properties.values(), *_members(schema, "$defs").values(), schema.get("items")]
            for keyword in ("allOf", "anyOf", "oneOf"):
                schemas += branches if isinstance(branches := schema.get(keyword), list) else []
        return names

    @cached_property
    def name_words(self) -> str:
        """Without a last parameter that a generator has copied from the path, as in `GetRatesRateToken`."""
        words = words_of(self.name)
        slot = re.search(r"\{([^}]*)\}/?$", self.path)
        return words.removesuffix(f" {words_of(slot[1])}") if slot else words

    @cached_property
    def steps(self) -> list[str]:
        """The words of each step of the path that is not a parameter."""
        steps = re.sub(r"\{[^}]*\}", "", self.path.partition("?")[0]).split("/")
        return [words for step in steps if (words := words_of(step))]

    @cached_property
    def heading(self) -> str:
        """The first clause of its text, without what stands in brackets."""
        plain = re.sub(r"\[[^\]]*\]|【[^】]*】|[(（][^)）]*[)）]|<[^>]*>", "", self.text[:_MAX_CHARS]).strip()
        return words_of(re.split(r"[.:]\s|[\n。;；,，]", plain)[0].lower())

    @cached_property
    def topics(self) -> list[str]:
        """Phrases whose last word is what it is about."""
        heading = _PREPOSITION.sub("", re.sub(r"^(\w+) (?:an? |the )?list of ", r"\1 ", self.heading))
        has_object = _VERB.fullmatch(heading.partition(" ")[0]) and heading.count(" ") < _MAX_HEADING_WORDS
        path = " ".join([*self.steps[:-1], *(_PREPOSITION.sub("", step) for step in self.steps[-1:])])
        made = _MADE.fullmatch(self.name_words)
        phrases = (_PREPOSITION.sub("", self.name_words), path, heading if has_object else "", made[1] if made else "")
        chinese = (each.replace(" ", "") for each in (self.name_words, self.heading) if not each.isascii())
        return [
            *(_LAST_VERBS.sub("", each) for each in phrases if each),
            *(_ZH_LAST_VERBS.sub("", each) for each in chinese),
        ]

    @cached_property
    def reads(self) -> bool:
        """By its method, or else by its first verb: many systems search with POST, and SOAP has no methods."""
        if self.method in ("GET", "HEAD", "OPTIONS"):
            return not self.acts
        if self.method not in ("POST", None):
            return False
        for phrase in (self.name_words, *self.steps[-1:], self.heading.partition(" ")[0]):
            for word in phrase.split():
                if word != "post" and _VERB.fullmatch(word):
                    return bool(_READS.fullmatch(word))
        return bool(_ZH_READS.search(f"{self.name} {self.heading}"))


def words_of(text: str) -> str:
    return spell_out(text[:_MAX_CHARS])


def _members(schema: dict[str, Any], keyword: str) -> dict[str, Any]:
    members = schema.get(keyword)
    return members if isinstance(members, dict) else {}
