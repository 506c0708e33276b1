"""Applies a tool's `result` rules and `output_schema` to a reply."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any
from urllib.parse import unquote

from agent_reach.arguments.schema import Schema, SchemaNode
from agent_reach.arguments.secret_fields import is_marked
from agent_reach.arguments.wording import describe
from agent_reach.core.action import Action
from agent_reach.core.budget import MAX_CPU_S, TooCostly, within_budget
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import dumps, encode
from agent_reach.core.long_json import LONG_JSON
from agent_reach.core.messages import Translator
from agent_reach.core.model import within
from agent_reach.core.packed import unpacked
from agent_reach.core.reply import LARGE, Reply
from agent_reach.core.templates import Template
from agent_reach.core.text import cut
from agent_reach.core.tool import Tool
from agent_reach.results import response
from agent_reach.results.decoded import decoded
from agent_reach.results.digest.hints import schema_at
from agent_reach.results.masking import Masking
from agent_reach.results.misses import MissingFieldFinder, first_miss
from agent_reach.results.paging import ReplyPage, page_of
from agent_reach.results.paging.arguments import PagingArguments, paging_arguments
from agent_reach.results.summary import Summariser, SummaryDraft

MAX_OUTPUT = 64 << 10
MAX_LINKS = 100
#: The blob with `Reply.blocks`.
BLOCKS = "blocks"
_SKIPPED = object()


@dataclass(slots=True)
class Shaped:
    """What shaping a reply gives besides the fields of the action: the whole output, and the blobs to store."""

    #: The reply after `select`, whatever its size. A large one is kept only for a call that is part of another.
    output: Any = None
    #: What the store keeps beside the action.
    blobs: dict[str, bytes] = field(default_factory=dict)
    #: The output before anything was masked in it. It is set only for a call that is part of another.
    unmasked: Any = None


class Shaper:
    """Turns one tool's replies into outputs, summaries, warnings and artifacts. It is compiled once."""

    def __init__(self, tool: Tool, arguments: SchemaNode, say: Translator) -> None:
        self._tool = tool
        self._arguments = arguments
        self._rules = tool.result
        self._say = say
        with within("output_schema"):
            self._schema = None if tool.output_schema is None else Schema(tool.output_schema)
        declared = encode(tool.output_schema)
        root = self._schema.root if self._schema else None
        self._marks = root if is_marked(declared) else None
        self._summariser = Summariser(tool.result.max_chars, root, say, has_labels=b'"x-labels"' in declared)

    @cached_property
    def paging(self) -> PagingArguments:
        return paging_arguments(self._tool, self._arguments)

    def schema_of(self, query: str) -> SchemaNode | None:
        """The schema of a part of the reply, so that later rows are shown by the same columns as the first."""
        select = self._rules.select
        return schema_at(self._schema.root if self._schema else None, select.source if select else "", query)

    def is_slow(self, reply: Reply) -> bool:
        """Whether the reply must be shaped in a thread."""
        return reply.size > LARGE or bool(self._schema and not self._schema.validator.is_always_quick(reply.size))

    def mask(self, reply: Reply, masking: Masking) -> tuple[Any, bytes]:
        """The whole reply as it may be kept, and its JSON."""
        if reply.is_document:
            document = masking.document(reply.data)
            return document, encode(document)
        has_fields = (reply.response or reply.has_fields) and isinstance(reply.data, str)
        data = masking.fields_in(reply.data) if has_fields else reply.data
        return masking.data(data, self._marks if reply.selected or not self._rules.select else None)

    def unmasked(self, reply: Reply) -> Any:
        """The output with its secrets, for whatever the configuration passes it on to."""
        return unpacked(self._selected(reply)) if reply.size > LONG_JSON else self._selected(reply)

    def _selected(self, reply: Reply) -> Any:
        select = None if reply.selected or reply.unreadable else self._rules.select
        try:
            return select(reply.data) if select else reply.data
        except ExpressionError:
            return reply.data

    def shape(
        self,
        action: Action,
        reply: Reply,
        scope: Callable[[], dict[str, Any]],
        notes: list[str],
        masking: Masking,
        opening: str,
    ) -> Shaped:
        """Fills in the action's output, summary, flags, warnings and artifacts.

        The summary begins with `opening`, whole, and `notes` end up in it.
        """
        rules = self._rules
        shaped = Shaped()
        draft = SummaryDraft(*self.mask(reply, masking), [*notes], opening=opening, partial=reply.partial)
        draft.text = reply.summary and masking.words(reply.summary, reply.data)
        draft.caption = masking.caption(reply)
        action.structured = reply.is_structured
        action.warnings += map(masking.secrets.text, reply.warnings)
        if reply.part:
            self._summariser.take_stretch(draft, reply.part)
        unselected = draft.output
        action.raw = "output"
        action.size = len(draft.encoded)
        action.annotated = bool(opening or draft.text or draft.caption or reply.warnings or reply.unreadable)
        readable = not (reply.unreadable or (reply.files and draft.output is None))
        if rules.select and readable and not reply.selected:
            self._select(action, draft, shaped, masking)
        action.large = len(draft.encoded) > MAX_OUTPUT
        if reply.size > LONG_JSON and (action.origin or not action.large):
            draft.output = unpacked(draft.output)
        shaped.output = draft.output
        action.output = None if action.large else draft.output
        if action.large:
            action.raw = "blob"
            shaped.blobs["output" if shaped.blobs else "raw"] = draft.encoded
        self.keep_files(action, reply, shaped, masking)
        if readable and self._schema:
            self._check_schema(action, self._schema, reply, draft, masking)
        if readable and (rules.summary or rules.warn or rules.more or rules.artifacts):
            self._follow_rules(action, {**scope(), "output": draft.output}, draft, masking)
        action.response = masking.response(reply.response)
        self._say_if_partial(action, unselected, draft)
        if response.is_only_accepted(action.response):
            action.flags.append("accepted")
        if b'"encoding":"base64"' in draft.encoded and not draft.stretch:
            draft.output = decoded(draft.output, masking.text)
        self._summariser.summarise(action, draft, reply.part)
        return shaped

    def _select(self, action: Action, draft: SummaryDraft, shaped: Shaped, masking: Masking) -> None:
        select = self._rules.select
        assert select
        finder = MissingFieldFinder(for_a_sentence=draft.output is None)
        selected = self._apply(action, "select", partial(select, interpreter=finder), draft.output, otherwise=_SKIPPED)
        if selected is _SKIPPED:
            return
        if finder.has_missed:
            action.warnings.append(self._say("rule_missed", rule="select", expression=cut(select.source, 200)))
            if selected in (None, [], {}):
                draft.text = self._say("select_missed", example=dumps({"action_id": action.action_id}))
        action.raw = "blob"
        whole = draft.output
        raw = draft.encoded
        secrets = masking.secrets
        draft.query = select.source
        draft.output, draft.encoded = masking.data(selected, self._marks)  # a field that `select` makes may be a secret
        shaped.blobs["raw"] = raw if masking.secrets is secrets else encode(masking.secrets.scrub(whole, raw))
        draft.text = draft.text and masking.words(draft.text, selected)

    def _check_schema(
        self, action: Action, schema: Schema, reply: Reply, draft: SummaryDraft, masking: Masking
    ) -> None:
        def find_problems() -> list[str] | None:
            if schema.validator.is_valid(draft.output):
                return None
            if masking.found and schema.validator.is_valid(self._selected(reply)):  # only the masks do not fit
                return None
            return describe(schema, draft.output, self._say, "output")

        try:
            problems = within_budget(find_problems) if self.is_slow(reply) else find_problems()
        except TooCostly:
            action.warnings.append(self._say("output_unchecked", limit=MAX_CPU_S))
            return
        if problems is not None:
            action.warnings.append(self._say("strays", why=cut(self._say("and").join(problems[:3]), 300)))

    def _follow_rules(self, action: Action, scope: dict[str, Any], draft: SummaryDraft, masking: Masking) -> None:
        rules = self._rules
        for rule in rules.warn:
            if self._apply(action, "warn", rule.when, scope) not in (None, False, "", [], {}):
                message = self._apply(action, "warn", rule.message.text, scope)
                if message:
                    action.warnings.append(masking.secrets.text(message))
        if rules.artifacts:
            found = self._apply(action, "artifacts", rules.artifacts, scope)
            urls = [url for url in (found if isinstance(found, list) else [found]) if url and isinstance(url, str)]
            action.artifacts += map(_link, urls[:MAX_LINKS])
        if rules.more and self._apply(action, "more", rules.more, scope) not in (None, False, "", [], {}):
            draft.partial = True
        if rules.summary and (text := self._sentence(action, rules.summary, scope)) is not None:
            draft.text = masking.secrets.text(text)

    def _sentence(self, action: Action, template: Template, scope: dict[str, Any]) -> str | None:
        """The rendered `summary`, or None if the reply lacks a field that it reads: a gap would mislead."""
        text: str | None = self._apply(action, "summary", template.text, scope)
        if text is None:
            return None
        of_output = [each for each in template.expressions() if any(path[0] == "output" for path in each.reads())]
        if expression := self._apply(action, "summary", partial(first_miss, of_output), scope):
            action.warnings.append(self._say("rule_missed", rule="summary", expression=cut(expression, 200)))
            return None
        return text

    def _say_if_partial(self, action: Action, data: Any, draft: SummaryDraft) -> None:
        """The gateway's own tools have no pages, and `result.more` wins over what the body seems to say."""
        facts = action.response
        has_headers = bool(facts and (facts["headers"] or facts["status"] == 206))
        is_guessed = self._tool.execution is not None and (draft.partial or not self._rules.more)
        page = None
        if has_headers or (is_guessed and isinstance(data, list | dict)):
            args = action.args if isinstance(action.args, dict) else {}
            page = page_of(data if is_guessed else None, facts, self.paging, args, writes=self._tool.writes)
        if draft.partial and not (page and page.is_partial):
            page = ReplyPage(has_more=True)
        if page:
            action.flags += ["partial"] if page.is_partial else []
            draft.notes += page.sentences(self._say, self._rules.max_chars // 2)
        if facts and has_headers:
            draft.notes += response.remarks(facts, self._say, is_partial="partial" in action.flags)

    def _apply(self, action: Action, rule: str, apply: Callable[[Any], Any], data: Any, otherwise: Any = None) -> Any:
        """Applies one rule. If it does not fit the reply, the call gets a warning and keeps its result."""
        try:
            return apply(data)
        except ExpressionError as error:
            action.warnings.append(self._say("rule_failed", rule=rule, why=error))
            return otherwise

    def keep_files(self, action: Action, reply: Reply, shaped: Shaped, masking: Masking) -> None:
        for index, file in enumerate(reply.files):
            content = masking.secrets.binary(file.content)
            shaped.blobs[f"artifact/{index}"] = content
            about = masking.secrets.scrub({"name": file.name, "media_type": file.media_type})
            url = f"/v1/calls/{action.action_id}/artifacts/{index}"
            action.artifacts.append({**about, "size": len(content), "url": url})
        if reply.blocks:
            shaped.blobs[BLOCKS] = encode(masking.document(reply.blocks))
            action.has_blocks = True


def _link(url: str) -> dict[str, Any]:
    name = unquote(url.partition("?")[0].partition("#")[0].rstrip("/").rpartition("/")[2])
    return {
        "name": name,
        "media_type": mimetypes.types_map.get(f".{name.rpartition('.')[2].lower()}"),
        "size": None,
        "url": url,
    }
