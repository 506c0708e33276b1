"""Guesses whether a request is what a click or a fill submitted, or the page's own polling and analytics."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from agent_reach.core.jsontext import as_text, decode, named_leaves
from agent_reach.web.headers import SAFE_METHODS

#: A shorter value turns up in any request.
MIN_VALUE = 3
_TRACKERS = re.compile(r"analytics|telemetry|beacon|pixel|heartbeat|keepalive|matomo|piwik|gtag|sentry|rum")
#: As the end of a path, these prepare for a submission.
_PREPARATIONS = re.compile(r"validate|validation|suggest(?:ions?)?|autocomplete|autosave|draft|preview|csrf")
#: These may as well be the work: a parcel to track, a time to log.
_DOUBTFUL = re.compile(r"collect|track(?:ing)?|logs?|events?|metrics?|stats?|ping|poll|hit")
_HEARTBEAT = re.compile(r"\W*(?:(?:type|event|op|action)\W+)?(?:ping|pong|heartbeat|keepalive)\b.{0,40}|[0-9]?", re.I)
_BOUNDARY = re.compile(r"WebKitFormBoundary\w+")
_PART = re.compile(r'name="([^"]*)"\r\n\r\n(.*?)\r\n--', re.DOTALL)


class Weight(IntEnum):
    """How much a request looks like a submission."""

    NONE = 0
    #: It only fetches, by its method. Some sites act on that.
    MAYBE = 1
    SURE = 2


@dataclass(frozen=True, slots=True)
class PageMessage:
    """A request, or a websocket's frame, whose method is `SEND`."""

    method: str
    url: str
    #: `page` for the page's own navigation, `frame` for a frame's, `script`, `websocket` or `beacon`.
    kind: str = "script"
    body: str = ""

    @property
    def fetches(self) -> bool:
        return self.method in SAFE_METHODS

    def pattern(self) -> tuple[str, str, str]:
        """A key that is the same for each round of a poll, whatever counter or timestamp it carries."""
        address, _, query = self.url.partition("?")
        changing = r"[0-9.]+" if self.fetches else r"[0-9.]{9,}"
        body = _BOUNDARY.sub("", self.body)
        return self.method, address, re.sub(changing, "0", f"{query} {body}")

    def carries(self, values: Sequence[str]) -> bool:
        parts = urlsplit(self.url)
        texts = [unquote_plus(parts.path), self.body, *(value for _, value in self.fields())]
        wanted = [re.escape(value) for value in values if len(value) >= MIN_VALUE]
        return any(re.search(rf"(?<!\w){value}(?!\w)", text) for value in wanted for text in texts)

    def fields(self) -> Iterator[tuple[str, str]]:
        """The names and values in its query, and in a body that is a form or JSON."""
        yield from parse_qsl(urlsplit(self.url).query)
        if self.body.startswith("--"):
            yield from _PART.findall(self.body)
        elif self.body.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                for name, value in named_leaves(decode(self.body.encode())):
                    yield name, as_text(value)
        else:
            yield from parse_qsl(self.body)


@dataclass(frozen=True, slots=True)
class PageForm:
    """An HTML form, identified by its method, action and position."""

    method: str
    action: str
    #: Its place among the page's forms.
    index: str = "0"


@dataclass(slots=True)
class StepContext:
    """What is known of a click or a fill, against which the requests that follow it are weighed."""

    #: The page's address at the time.
    page: str
    #: The words on what was clicked.
    label: str = ""
    #: The values that have been typed so far.
    typed: Sequence[str] = ()
    #: The form whose `submit` event it raised, whether or not a script then stopped that.
    form: PageForm | None = None
    #: It made a field fail the page's validation.
    invalid: bool = False


def weigh(message: PageMessage, step_context: StepContext, *, routine: bool) -> Weight:
    """How much the message looks like the step's submission. `routine`: the page would have sent it anyway."""
    weight = Weight.MAYBE if message.fetches else Weight.SURE
    carries = message.carries(step_context.typed)
    form = step_context.form
    if message.kind == "page":
        return _weigh_navigation(message, step_context, carries)
    if routine:  # unless it is a queue of changes, which a timer sends
        return weight if carries and not (message.fetches or form or step_context.invalid) else Weight.NONE
    if form and form.method == message.method and _place(form.action) == _place(message.url):
        return Weight.SURE
    if _is_incidental(message, step_context, carries):
        return Weight.NONE
    if message.fetches and (step_context.invalid or (form and form.method == "POST")):
        return Weight.NONE
    needs_a_value = message.kind == "beacon" or (message.kind == "frame" and message.fetches)
    if not carries and (needs_a_value or (step_context.invalid and not form)):
        return Weight.NONE
    return weight


def _weigh_navigation(message: PageMessage, step_context: StepContext, carries: bool) -> Weight:
    if not message.fetches or (step_context.form and step_context.form.method == "GET"):
        return Weight.SURE
    if message.url == step_context.page.partition("#")[0]:  # a reload
        return Weight.NONE
    if carries:
        return Weight.SURE
    return Weight.NONE if step_context.form or step_context.invalid else Weight.MAYBE


def _is_incidental(message: PageMessage, step_context: StepContext, carries: bool) -> bool:
    """Whether it is analytics, a heartbeat or a preparation, by the words in its address.

    A word that is also on the button or in the page's address names the real work, and does not count.
    """
    if message.kind == "websocket":
        return not carries and bool(_HEARTBEAT.fullmatch(message.body))
    own = set(_words(f"{_place(step_context.page)} {step_context.label}"))
    if any(_TRACKERS.fullmatch(word) and word not in own for word in _words(_place(message.url))):
        return True
    name = urlsplit(message.url).path.rstrip("/").rpartition("/")[2].partition(".")[0].lower()
    if name in own or name.removesuffix("s") in own:
        return False
    return bool(_PREPARATIONS.fullmatch(name) or (not carries and _DOUBTFUL.fullmatch(name)))


def _place(url: str) -> str:
    return re.split("[?#]", url)[0]


def _words(text: str) -> list[str]:
    return re.findall("[a-z]+", text.lower())
