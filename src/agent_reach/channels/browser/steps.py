"""A tool's steps, as declared and as rendered. Arguments are escaped, so they cannot alter a URL or a selector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote

from pydantic import Field, model_validator
from yarl import URL

from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.model import Model, Name, Tmpl
from agent_reach.core.reply import BadArgument
from agent_reach.core.templates import ABSENT, Template

_KINDS = ("goto", "fill", "click", "read", "screenshot")
_PAST_THE_HOST = re.compile(r"\w+://[^/?#]*[/?#]")
_FILE_NAME = re.compile(r"([\w\- ]+)(?:\.png)?")


@dataclass(frozen=True, slots=True)
class RenderedStep:
    """A step with its templates filled in for one call."""

    kind: str
    #: An address or a selector. Empty for a screenshot of the whole page.
    target: str
    #: What is filled in, or the name of what is read or taken.
    text: str = ""
    #: Whether a fill must keep its value, and whether a fill or a click may be taken for the submission.
    check: bool = True


def find_submitting(steps: Sequence[RenderedStep]) -> int | None:
    """The index of the step by which a write must have been submitted: its last click, or a fill after that."""
    last_click = max((index for index, step in enumerate(steps) if step.kind == "click"), default=-1)
    for index in reversed(range(len(steps))):
        step = steps[index]
        if step.check and (step.kind == "click" or (step.kind == "fill" and index > last_click)):
            return index
    return None


class BrowserStep(Model):
    """One step as the configuration declares it: a goto, fill, click, read or screenshot."""

    goto: Tmpl | None = None
    fill: Tmpl | None = None
    click: Tmpl | None = None
    read: Tmpl | None = None
    screenshot: Tmpl | None = None
    value: Tmpl | None = None
    name: Name | None = Field(default=None, alias="as")
    check: bool = True

    @model_validator(mode="before")
    @classmethod
    def _bare_screenshot(cls, data: Any) -> Any:
        data = {data: None} if data == "screenshot" else data
        bare = isinstance(data, dict) and data.get("screenshot", "") in (None, True, {})
        return {**data, "screenshot": "screenshot"} if bare else data

    @model_validator(mode="after")
    def _whole(self) -> Self:
        given = [template for kind in _KINDS if (template := getattr(self, kind))]
        if len(given) != 1 or not isinstance(given[0].source, str):
            raise ValueError(f"must have exactly one of {', '.join(_KINDS)}, as text")
        if (self.fill is None) != (self.value is None):
            raise ValueError("fill and value go together")
        if (self.read is None) != (self.name is None) and not self.screenshot:
            raise ValueError("read and as go together")
        if not (self.check or self.fill or self.click):
            raise ValueError("check goes with fill or click")
        return self

    def templates(self) -> list[Template | None]:
        return [self.goto, self.fill, self.click, self.read, self.screenshot, self.value]

    def is_left_out(self, scope: dict[str, Any]) -> bool:
        """A `fill` whose argument was not given leaves its field as the page has it."""
        if self.value is None or any(path[0] != "args" for path in self.value.reads()):
            return False
        return self.value.render(scope, ABSENT) is ABSENT

    def render(self, scope: dict[str, Any], defaulted: frozenset[str], say: Translator) -> RenderedStep:
        """Raises BadArgument, or ValueError for an expression that fails."""
        if self.goto:
            _refuse_lost_filters(self.goto, scope, defaulted, say)
            return RenderedStep("goto", _address(self.goto, scope, say))
        if self.screenshot:
            target = _selector(self.screenshot, scope)
            if named := _FILE_NAME.fullmatch(self.screenshot.text(scope)):
                return RenderedStep("screenshot", "", self.name or named[1])
            return RenderedStep("screenshot", target, self.name or "screenshot")
        kind = next(kind for kind in _KINDS if getattr(self, kind))
        text = self.value.text(scope) if self.value else self.name or ""
        return RenderedStep(kind, _selector(getattr(self, kind), scope), text, self.check)


def _refuse_lost_filters(template: Template, scope: dict[str, Any], defaulted: frozenset[str], say: Translator) -> None:
    """Refuses an empty value in a URL unless the caller left it out: sites read `?ids=` as no filter at all."""
    for expression in template.expressions():
        is_blank = expression(scope) in (None, "")
        for path in sorted(expression.reads()):
            value = _at(path, scope)
            if path[0] != "args":
                is_lost = is_blank and value in (ABSENT, None, [])
            elif defaulted.intersection(path[1:2]):
                is_lost = False
            elif template.splices:
                is_lost = is_blank and value in (None, [])
            else:  # the expression builds the whole address, so the blank in it cannot be seen
                is_lost = value == []
            if is_lost:
                raise BadArgument(say("browser_empty_filter", name=".".join(path).removeprefix("args.")))


def _at(path: tuple[str, ...], value: Any) -> Any:
    for name in path:
        if not isinstance(value, dict):
            break
        value = value.get(name, ABSENT)
    return value


def _address(template: Template, scope: dict[str, Any], say: Translator) -> str:
    """Renders a URL. Values after the host are percent-encoded; the host is checked by `allowed_domains`."""
    text = ""
    for piece, is_value in template.pieces(scope) if template.splices else [(template.text(scope), False)]:
        if is_value and _PAST_THE_HOST.match(text):
            if piece in ("", ".", "..") and not re.search("[?#]", text):
                raise BadArgument(say("browser_segment"))
            piece = quote(as_text(piece), safe="")
        text += as_text(piece)
    url = URL(text)
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise BadArgument(say("browser_url"))
    return text


def _selector(template: Template, scope: dict[str, Any]) -> str:
    if not template.splices:
        return template.text(scope)
    return "".join(_escaped(as_text(piece)) if is_value else piece for piece, is_value in template.pieces(scope))


def _escaped(text: str) -> str:
    """CSS reads these escapes alike in a name and between quotes."""
    return re.sub(r"[^\w\-]", lambda found: f"\\{ord(found[0]):06x} ", text)
