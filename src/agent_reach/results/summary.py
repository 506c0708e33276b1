"""Writes the summary of a call that went well: the whole result if it fits, and otherwise a digest."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.action import Action
from agent_reach.core.jsontext import as_text, encode, leaves_of
from agent_reach.core.messages import Translator
from agent_reach.core.names import IDENTIFIER
from agent_reach.core.reply import RawPart
from agent_reach.core.text import compose, cut, inline, whole
from agent_reach.core.tool import MAX_RAW_CHARS
from agent_reach.results.digest import digest
from agent_reach.results.digest.excerpts import stretch
from agent_reach.results.digest.hints import Hints
from agent_reach.results.digest.section import Section, size_of
from agent_reach.results.labels import labelled

#: What a hint takes beside its query.
HINT_CHARS = 120


@dataclass(slots=True)
class SummaryDraft:
    """The parts of a call's summary, gathered while its reply is shaped."""

    output: Any
    encoded: bytes
    notes: list[str]
    #: The first lines, which never give way.
    opening: str = ""
    #: The source's sentence or the tool's, in place of one made from the output.
    text: str | None = None
    #: The source's sentence, above the output.
    caption: str | None = None
    #: The query that leads from the raw reply to the output.
    query: str = ""
    partial: bool = False
    #: What shows a stretch of text, once the output is cut down to that.
    stretch: Section | None = None


class Summariser:
    """Writes the summaries of one tool."""

    def __init__(self, max_chars: int, schema: SchemaNode | None, say: Translator, *, has_labels: bool) -> None:
        self._max_chars = max_chars
        self._schema = schema
        self._say = say
        self._has_labels = has_labels

    def take_stretch(self, draft: SummaryDraft, part: RawPart) -> None:
        """Cuts the output down to the characters that `reach_raw` was asked for. They are counted after masking."""
        is_text = isinstance(draft.output, str)
        if draft.output is None or not (part.offset is not None or (is_text and part.max_chars)):
            return
        room = (MAX_RAW_CHARS if part.max_chars else self._max_chars) - size_of(draft.notes)
        text = as_text(draft.output)
        draft.output, draft.stretch = stretch(text, part.offset or 0, room, self._hints_for(part), part.max_chars)
        draft.encoded = encode(draft.output)

    def summarise(self, action: Action, draft: SummaryDraft, part: RawPart | None) -> None:
        say = self._say
        limit = self._limit_for(draft, part) - len(draft.opening)
        # It comes first, since what follows may be the tool's own word that the work is done.
        lead = f"{say('only_accepted')}\n" if "accepted" in action.flags else ""
        if draft.caption and not draft.text:  # it gives way to a long output, and to the notes
            lead += f"{cut(draft.caption, max(limit // 4, limit * 3 // 4 - len(draft.encoded)))}\n"
        tail = [say("file", name=inline(each["name"]), url=inline(each["url"])) for each in action.artifacts[:5]]
        tail += draft.notes + [say("warning", text=warning) for warning in action.warnings]
        room = limit - len(lead) - size_of(tail)
        body = None if draft.stretch else self._whole(action, draft, room, limit, has_lead=bool(lead))
        if body is None:
            # The notes give way before the digest is made, since a text that was cut later would be read on with a gap.
            least = min(limit // 4 + HINT_CHARS, limit) - len(lead)
            if room < least:
                tail = list(filter(None, [cut("\n".join(tail), limit - len(lead) - least - 1)]))
                room = least
            hints = self._hints_for(part) if part else Hints(say, action.action_id, draft.query, None, limit // 4)
            section = draft.stretch or self._digest(draft, part.schema if part else self._schema, hints, room)
            body = "\n".join(section.lines)
            tail += section.hints
            if section.hints:
                action.flags.append("truncated")
        action.summary = draft.opening + compose(limit, lead + body if body else lead.rstrip(), tail)

    def _limit_for(self, draft: SummaryDraft, part: RawPart | None) -> int:
        if not (part and part.max_chars):
            return self._max_chars
        return MAX_RAW_CHARS if draft.stretch else max(part.max_chars, 3 * HINT_CHARS)

    def _hints_for(self, part: RawPart) -> Hints:
        return Hints(self._say, part.action_id, part.query, part.max_chars, self._max_chars // 2)

    def _whole(self, action: Action, draft: SummaryDraft, room: int, limit: int, *, has_lead: bool) -> str | None:
        output = draft.output
        if draft.text:
            return whole(draft.text, room)
        if output is None or output == "":
            is_look_up = action.risk == "read" and not action.artifacts
            return "" if has_lead else self._say("no_result" if is_look_up else "done")
        if len(draft.encoded) > 8 * limit:
            return None
        return (whole(self._labelled(output), room) if self._has_labels else None) or whole(output, room)

    def _digest(self, draft: SummaryDraft, schema: SchemaNode | None, hints: Hints, room: int) -> Section:
        """A sentence that quotes a long text of the output gives way to the output, where that text can be read on."""
        match list(islice(draft.output.items(), 2)) if isinstance(draft.output, dict) else None:
            case [(key, str(text))] if text == draft.text and IDENTIFIER.fullmatch(key) and not hints.query:
                return digest(text, None, replace(hints, query=key), room)  # the output only wraps that text
        if draft.text and not _quotes(draft.text, draft.output, room // 2):
            hint = hints.any_part("")
            return Section([cut(draft.text, room - len(hint) - 1)], [hint])
        return digest(self._labelled(draft.output), schema, hints, room)

    def _labelled(self, output: Any) -> Any:
        return labelled(self._schema, output) if self._has_labels else output


def _quotes(sentence: str, output: Any, length: int) -> bool:
    texts = (each for each in leaves_of(output) if isinstance(each, str) and len(each) > length)
    return any(text[:length] in sentence for text in texts)
