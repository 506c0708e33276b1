"""Whether a reply is one page of a longer list, and the arguments that ask for the next."""

from dataclasses import dataclass, field
from typing import Any

from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.text import inline
from agent_reach.results.paging.arguments import PagingArguments
from agent_reach.results.paging.extent import more_follows, total_of
from agent_reach.results.paging.following import next_arguments
from agent_reach.results.paging.signs import PageSigns, is_address, may_have_signs, read_signs


@dataclass(slots=True)
class ReplyPage:
    """A reply's place in a longer list."""

    #: None if the page is full, and the reply does not say whether more follows.
    has_more: bool | None
    count: int | None = None
    total: int | None = None
    #: The arguments that change for the next page; or else what the reply gives for it.
    next_args: dict[str, Any] = field(default_factory=dict)
    next_value: Any = None

    @property
    def is_partial(self) -> bool:
        return self.has_more is not False

    def sentences(self, say: Translator, longest: int) -> list[str]:
        """A cursor is of no use once cut, so one of more than `longest` characters is left to the whole reply."""
        if not self.is_partial:
            return [say("last_page", count=self.count, total=self.total)]
        if self.total is not None:
            first = say("page_of", count=self.count, total=self.total)
        else:
            first = say("partial" if self.has_more else "full_page")
        if self.next_args:
            second = say("next_args", args=dumps(self.next_args))
        elif self.next_value is not None:
            second = say("reply_next_page", value=inline(self.next_value))
        else:
            return [first]
        return [first, second if len(second) <= longest else say("long_cursor")]


def page_of(
    data: Any, response: dict[str, Any] | None, arguments: PagingArguments, args: dict[str, Any], *, writes: bool
) -> ReplyPage | None:
    """None for a reply that is whole, as far as it and the request tell."""
    if writes and not arguments.can_turn:  # its `total` and its list are of what it did
        data = None
    if not (arguments.can_turn or may_have_signs(data, response)):
        return None
    signs = read_signs(data, response)
    if not arguments.can_turn:
        _drop_vague(signs, has_headers=bool(response and response["headers"]))
    if signs.next and signs.next[1] == arguments.given("cursor", args):  # it would lead to this page again
        signs.next = None
        signs.has_no_next = True
    count = None if signs.rows is None else len(signs.rows)
    total = total_of(signs, arguments)
    has_more = more_follows(signs, arguments, args, total)
    if has_more is False:
        return ReplyPage(False, count, total) if total is not None and total > (count or 0) else None
    if total == count or not count:  # it was the count of this page, or is of other rows
        total = None
    return ReplyPage(has_more, count, total, next_arguments(signs, arguments, args), signs.next and signs.next[1])


def _drop_vague(signs: PageSigns, *, has_headers: bool) -> None:
    """Where the tool has no paging argument, `pages` may be a document's and `next` the next step."""
    if signs.page is None and signs.size is None and not has_headers:
        signs.pages = None
    if signs.next and signs.next[0] == "next" and not is_address(signs.next[1]):
        signs.next = None
