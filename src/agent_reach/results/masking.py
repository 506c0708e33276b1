"""What a tool's replies may not show: redacted fields, fields that are secrets, and known secrets that are echoed."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.arguments.secret_fields import conceal, conceal_text, text_may_hold_secrets, texts_of
from agent_reach.core.events import LogMessage
from agent_reach.core.jsontext import decode, encode
from agent_reach.core.names import fold
from agent_reach.core.reply import Reply
from agent_reach.core.secret_names import MASK
from agent_reach.core.text import cut
from agent_reach.core.tool import ResultRules
from agent_reach.credentials.secrets import MAX_OF_A_CALL, Secrets
from agent_reach.results.issued import conceal_issued
from agent_reach.results.redaction import redact, redact_words

#: How far past `max_chars` a source's sentence is searched for redacted values. The rest is dropped.
SPARE_CHARS = 16_000


@dataclass(slots=True)
class Masking:
    """The masking of one reply. It remembers the secrets that it finds, to mask them in the reply's text too."""

    rules: ResultRules
    secrets: Secrets
    #: Leaves the fields of `result.reveal` as they are.
    reveals: bool = False
    #: The reply was masked by its source already, or is a schema, so its fields' names count for nothing.
    is_shown_as_given: bool = False
    #: The tool issues or shows a credential, which may stand under any name.
    has_credential: bool = False
    #: The values of its secret fields, and of those among them that `result.reveal` names.
    found: list[Any] = field(default_factory=list)
    revealable: list[Any] = field(default_factory=list)

    def data(self, data: Any, marks: SchemaNode | None = None) -> tuple[Any, bytes]:
        """The data as it may be shown, and its JSON. `marks` is a schema that marks secrets."""
        if self.rules.redact:
            data = redact(data, self.rules.redacted_names)
        if self.has_credential and not self.is_shown_as_given:
            known = len(self.found)
            data = conceal_issued(data, self._replace)
            self._learn(known)
        if not self.is_shown_as_given and isinstance(data, dict | list):
            known = len(self.found)
            concealed = conceal(data, self._replace, marks)
            if concealed is not data:
                self._learn(known)
                data = concealed
        encoded = encode(data)
        scrubbed = self.secrets.scrub(data, encoded)
        return scrubbed, encoded if scrubbed is data else encode(scrubbed)

    def fields_in(self, text: str) -> str:
        """Masks the secret fields in XML, a form or a URL that another system gave."""
        known = len(self.found)
        concealed = conceal_text(text, self._replace) if text_may_hold_secrets(text) else text
        self._learn(known)
        return concealed

    def text(self, text: str) -> str:
        """Masks a text as a reply of text is masked."""
        concealed = self.fields_in(text)
        return self.secrets.text(concealed)

    def document(self, value: Any) -> Any:
        """MCP content, with each `text` masked as a reply of that text would be, and each file in base64 too."""
        if isinstance(value, list | tuple):
            return [self.document(each) for each in value]
        if not isinstance(value, dict):
            return self.secrets.scrub(value)
        return {self.secrets.text(key): self._part_of_document(key, each) for key, each in value.items()}

    def log_message(self, message: LogMessage) -> LogMessage:
        data = self.text(message.data) if isinstance(message.data, str) else self.data(message.data)[0]
        return LogMessage(message.level, data, message.logger and self.secrets.text(message.logger))

    def _part_of_document(self, key: str, part: Any) -> Any:
        if not (isinstance(part, str) and key in ("text", "blob", "data")):
            return self.document(part)
        if key == "text":
            return self._json_or_text(part)
        content = base64.b64decode(part)
        masked = self.secrets.binary(content)
        return part if masked is content else base64.b64encode(masked).decode()

    def _json_or_text(self, text: str) -> str:
        """JSON keeps its layout unless something in it is masked."""
        try:
            data = decode(text) if text.lstrip()[:1] in ("{", "[") else None
        except ValueError:
            data = None
        if data is None:
            return self.text(text)
        masked, encoded = self.data(data)
        return text if masked == data else encoded.decode()

    def response(self, facts: dict[str, Any] | None) -> dict[str, Any] | None:
        if not (facts and facts["headers"]):
            return facts
        # The `token` of a link is a paging cursor. Any credential of ours in it is known, and scrubbed.
        headers = {name: each if name == "link" else self.fields_in(each) for name, each in facts["headers"].items()}
        return {**facts, "headers": self.secrets.scrub(headers)}

    def words(self, text: str, data: Any) -> str:
        """A source's own sentence about its data, without the values that are masked in the data."""
        text = self.secrets.text(text)
        if self.rules.redact:
            text = redact_words(cut(text, self.rules.max_chars + SPARE_CHARS), data, self.rules.redacted_names)
        short = [each for each in texts_of(self.found) if each in text] if self.found else []
        return self.secrets.plus(short).text(text) if short else text

    def caption(self, reply: Reply) -> str | None:
        return reply.caption and self.words(self.fields_in(reply.caption), reply.data)

    def _replace(self, name: str, value: Any) -> Any:
        if value == MASK:
            return value
        # `select` may have renamed a revealed field, so it is also recognised by its value.
        is_renamed = self.reveals and value in self.revealable[:MAX_OF_A_CALL]
        if is_renamed or fold(name) in self.rules.revealed_names:
            self.revealable.append(value)
            if self.reveals:
                return value
        self.found.append(value)
        return MASK

    def _learn(self, known: int) -> None:
        self.secrets = self.secrets.plus(texts_of(self.found[known:]), short_too=False)


def hidden_texts(masked: Any, whole: Any) -> Iterator[str]:
    """The values in `whole` that `masked` does not show."""
    if masked == whole:
        return
    if isinstance(masked, dict) and isinstance(whole, dict) and masked.keys() == whole.keys():
        for key, item in masked.items():
            yield from hidden_texts(item, whole[key])
    elif isinstance(masked, list) and isinstance(whole, list) and len(masked) == len(whole):
        for pair in zip(masked, whole, strict=True):
            yield from hidden_texts(*pair)
    else:
        yield from texts_of(whole)
