"""What the requests of one call show, whatever the connector says of them."""

import re
from contextlib import suppress

from yarl import URL

from agent_reach.results.paging.signs import links_of
from agent_reach.web.client import WebRequest, WebResponse
from agent_reach.web.headers import REDIRECTS, SAFE_METHODS, retry_after
from agent_reach.web.pages import is_sign_in_page

_RANGE = re.compile(r"-([0-9]{1,18})/([0-9]{1,18})")
_SIGN_OUT = re.compile(r"(?:log|sign)[-_]?(?:out|off)", re.I)


class RequestEvidence:
    """The gateway's own record of one call's requests, against which the connector's result is checked."""

    def __init__(self) -> None:
        #: How many requests may have reached the other system.
        self.sent = 0
        #: The methods of those that it did not refuse.
        self.unrefused: list[str] = []
        #: The pause that the latest reply asked for.
        self.retry_after: float | None = None
        #: The status that the decisive request ended in, if it is a failure. That is the last request that
        #: changes something, or the last of all if none does.
        self.bad_status: int | None = None
        #: The decisive request ended on a sign-in page.
        self.signed_out = False
        self._has_changed = False
        self._asked: set[URL] = set()
        #: By path, the replies that have more to come, with the next page where they name it.
        self._unfinished: dict[str, URL | None] = {}

    @property
    def changed(self) -> bool:
        return any(method not in SAFE_METHODS for method in self.unrefused)

    @property
    def partial(self) -> bool:
        return any(onward not in self._asked for onward in self._unfinished.values())

    def sending(self, method: str) -> None:
        self.sent += 1
        self.unrefused.append(method)
        self.retry_after = None

    def not_sent(self, method: str) -> None:
        self.sent -= 1
        self.unrefused.remove(method)

    def answered(self, method: str, response: WebResponse) -> None:
        if 400 <= response.status < 500:
            self.unrefused.remove(method)
        if response.status in (429, 503):
            self.retry_after = retry_after(response.headers)

    def ended(self, first: WebRequest, last: WebRequest, response: WebResponse, *, follow: bool) -> None:
        """Records one request of the connector's, after its redirects. Without `follow`, a redirect is no failure."""
        if 200 <= response.status < 300:
            self._track_paging(first.url, last.url, response)
        changes = first.method not in SAFE_METHODS
        if (self._has_changed and not changes) or _SIGN_OUT.search(first.url.path):
            return
        self._has_changed |= changes
        is_bad = response.status >= 400 or (follow and response.status in REDIRECTS)
        self.bad_status = response.status if is_bad else None
        redirected_to = None if last is first else last.url.path
        page = (response.body or b"", response.headers.get("Content-Type", ""))
        self.signed_out = follow and not is_bad and is_sign_in_page(*page, redirected_to)

    def _track_paging(self, asked: URL, reached: URL, response: WebResponse) -> None:
        """Tracks paging. A connector may build the next URL itself, so any later reply from the same path counts."""
        self._asked.add(asked)
        self._unfinished.pop(asked.path, None)
        if onward := links_of(", ".join(response.headers.getall("Link", ()))).get("next"):
            self._unfinished[asked.path] = None
            with suppress(ValueError):
                self._unfinished[asked.path] = reached.join(URL(onward))
        elif response.status == 206 and not _reaches_the_end(response):
            self._unfinished[asked.path] = None


def _reaches_the_end(response: WebResponse) -> bool:
    found = _RANGE.search(response.headers.get("Content-Range", ""))
    return found is not None and int(found[1]) + 1 >= int(found[2])
