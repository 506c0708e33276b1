"""Applies a tool's `result` rules and `output_schema` to a reply."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from agent_reach.arguments.schema import Schema
from agent_reach.arguments.wording import describe
from agent_reach.core.action import Action
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import dumps, encode
from agent_reach.core.messages import Say
from agent_reach.core.model import within
from agent_reach.core.names import fold
from agent_reach.core.reply import Reply
from agent_reach.core.tool import Tool
from agent_reach.results.digest import Digest
from agent_reach.results.labels import labelled
from agent_reach.results.redaction import redact, redact_words
from agent_reach.results.secrets import Secrets
from agent_reach.results.text import compose, cut, inline, whole

MAX_OUTPUT = 64 << 10
MAX_LINKS = 100
#: How far past `max_chars` a source's sentence is searched for redacted values. The rest is dropped.
SPARE_CHARS = 16_000
_SKIPPED = object()


@dataclass(slots=True)
class Shaped:
    #: The reply after `select`, whatever its size.
    output: Any = None
    #: What the store keeps beside the action.
    blobs: dict[str, bytes] = field(default_factory=dict)


class Shaper:
    """Compiled once for a tool."""

    def __init__(self, tool: Tool, say: Say, secrets: Secrets) -> None:
        self._rules, self._say, self._secrets = tool.result, say, secrets
        self._redacted = frozenset(map(fold, tool.result.redact))
        with within("output_schema"):
            self._schema = None if tool.output_schema is None else Schema(tool.output_schema)
        self._has_labels = self._schema is not None and '"x-labels"' in dumps(tool.output_schema)

    def clean(self, data: Any) -> tuple[Any, bytes]:
        """The data as it may be kept, and its JSON."""
        if self._redacted:
            data = redact(data, self._redacted)
        encoded = encode(data)
        scrubbed = self._secrets.scrub(data, encoded)
        return scrubbed, encoded if scrubbed is data else encode(scrubbed)

    def clean_words(self, text: str, data: Any) -> str:
        """What a source said of its data, without the values of the redacted fields."""
        if self._redacted:
            text = cut(self._secrets.text(text), self._rules.max_chars + SPARE_CHARS)
            return redact_words(text, data, self._redacted)
        return text

    def shape(self, action: Action, reply: Reply, scope: Callable[[], dict[str, Any]], notes: list[str]) -> Shaped:
        """Fills in the action's output, summary, flags, warnings and artifacts. `notes` end up in the summary."""
        rules, shaped = self._rules, Shaped()
        output, encoded = self.clean(reply.data)
        action.warnings += map(self._secrets.text, reply.warnings)
        action.raw, action.size = "output", len(encoded)
        readable = not (reply.unreadable or (reply.files and output is None))
        source, text = "", reply.summary and self.clean_words(reply.summary, reply.data)
        action.annotated = bool(text or reply.warnings or reply.unreadable)
        if rules.select and readable and not reply.selected:
            selected = self._apply(action, "select", rules.select, output, otherwise=_SKIPPED)
            if selected is not _SKIPPED:
                action.raw, shaped.blobs["raw"], source = "blob", encoded, f"{rules.select.source} | "
                output, encoded = self.clean(selected)  # `redact` may name a field that `select` makes
                text = text and self.clean_words(text, selected)
        if len(encoded) > MAX_OUTPUT:
            action.raw, shaped.blobs["output" if shaped.blobs else "raw"] = "blob", encoded
        action.output = output if len(encoded) <= MAX_OUTPUT else None
        action.large, shaped.output = len(encoded) > MAX_OUTPUT, output
        self._keep_files(action, reply, shaped)
        partial = reply.partial
        if readable and self._schema and not self._schema.validator.is_valid(output):
            problems = describe(self._schema, output, self._say, "output")
            action.warnings.append(self._say("strays", why=cut(self._say("and").join(problems[:3]), 300)))
        if readable and (rules.summary or rules.warn or rules.more or rules.artifacts):
            text, partial = self._follow_rules(action, {**scope(), "output": output}, text, partial)
        if partial:
            action.flags.append("partial")
            notes = [*notes, self._say("partial")]
        self._summarise(action, output, len(encoded), text and self._secrets.text(text), notes, source)
        return shaped

    def _follow_rules(
        self, action: Action, scope: dict[str, Any], text: str | None, partial: bool
    ) -> tuple[str | None, bool]:
        rules = self._rules
        for rule in rules.warn:
            if self._apply(action, "warn", rule.when, scope) not in (None, False, "", [], {}):
                message = self._apply(action, "warn", rule.message.text, scope)
                action.warnings += [self._secrets.text(message)] if message else []
        if rules.artifacts:
            found = self._apply(action, "artifacts", rules.artifacts, scope)
            urls = [url for url in (found if isinstance(found, list) else [found]) if url and isinstance(url, str)]
            action.artifacts += map(_link, urls[:MAX_LINKS])
        if rules.more:
            partial = partial or self._apply(action, "more", rules.more, scope) not in (None, False, "", [], {})
        if rules.summary:
            text = self._apply(action, "summary", rules.summary.text, scope, otherwise=text)
        return text, partial

    def _apply(self, action: Action, rule: str, apply: Callable[[Any], Any], data: Any, otherwise: Any = None) -> Any:
        """A rule that does not fit the reply costs a warning, never the result."""
        try:
            return apply(data)
        except ExpressionError as error:
            action.warnings.append(self._say("rule_failed", rule=rule, why=error))
            return otherwise

    def _keep_files(self, action: Action, reply: Reply, shaped: Shaped) -> None:
        for index, file in enumerate(reply.files):
            shaped.blobs[f"artifact/{index}"] = content = self._secrets.binary(file.content)
            about = self._secrets.scrub({"name": file.name, "media_type": file.media_type})
            url = f"/v1/calls/{action.action_id}/artifacts/{index}"
            action.artifacts.append({**about, "size": len(content), "url": url})

    def _summarise(
        self, action: Action, output: Any, size: int, text: str | None, notes: list[str], source: str
    ) -> None:
        """`source` starts a query that leads from the raw reply to the output."""
        say, limit = self._say, self._rules.max_chars
        tail = [say("file", name=inline(each["name"]), url=inline(each["url"])) for each in action.artifacts[:5]]
        tail += notes + [say("warning", text=warning) for warning in action.warnings]
        room = limit - sum(len(line) + 1 for line in tail)
        shown = labelled(self._schema.root, output) if self._has_labels and self._schema and not text else output
        if text:
            body = whole(text, room)
        elif output is None or output == "":
            body = say("no_result" if action.risk == "read" and not action.artifacts else "done")
        else:
            body = (whole(shown, room) or whole(output, room)) if size <= 8 * limit else None
        if body is None:
            action.flags.append("truncated")
            digest = Digest(shown, say)
            query = source + digest.query
            query = query if len(query) < limit // 10 else "@"
            tail.append(say("truncated", example=dumps({"query": query, "action_id": action.action_id})))
            body = text or digest.text(room - len(tail[-1]) - 1)
        action.summary = compose(limit, body, tail)


def _link(url: str) -> dict[str, Any]:
    name = unquote(url.partition("?")[0].partition("#")[0].rstrip("/").rpartition("/")[2])
    return {
        "name": name,
        "media_type": mimetypes.types_map.get(f".{name.rpartition('.')[2].lower()}"),
        "size": None,
        "url": url,
    }
