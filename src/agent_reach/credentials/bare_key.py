"""A key that is configured as the whole of `Authorization`, and that may need a word before it."""

import re

from agent_reach.web.client import WebResponse

_CHALLENGE = re.compile(r"(?:^|,) *(Token|Api-?Key|Key)(?: |,|$)", re.I)


class BareKey:
    """The form in which such a key is sent. After a 401 a prefix is tried, and it stays only if it is accepted."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._is_settled = False
        #: The `Authorization` of the next request.
        self.header = key

    def note(self, sent: str, response: WebResponse) -> None:
        """Takes in the response to a request whose `Authorization` was `sent`."""
        if self._is_settled:
            return
        if sent != self._key:
            self._is_settled = response.status < 400
            self.header = sent if self._is_settled else self._key
        elif response.status == 401:
            asked = _CHALLENGE.search(response.headers.get("WWW-Authenticate", ""))
            self.header = f"{asked[1] if asked else 'Bearer'} {self._key}"
