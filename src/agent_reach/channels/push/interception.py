"""Routes Apprise's HTTP requests through a `RequestRecorder`, without changing `requests` itself.

Apprise's plugins take no session: each calls `requests.post` and the like through its module's global `requests`.
That global is replaced, in Apprise's modules only, with a stand-in. Outside `recording` the stand-in gives the real
module's attributes, so a host program's own use of Apprise works as it would without the gateway.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import requests
from apprise.plugins import N_MGR

from agent_reach.channels.push.recorder import RequestRecorder
from agent_reach.core.library_logs import filter_loggers, values_unlogged

#: The functions of `requests` that send. `Session` has a method of the same name for each.
SENDING_FUNCTIONS = ("request", "get", "head", "options", "post", "put", "patch", "delete")

#: Each notification runs in a thread of its own, so concurrent ones see different values.
_current = ContextVar[RequestRecorder | None]("push_recorder", default=None)


class _RecordedSession(requests.Session):
    """A session that sends every request through one recorder, whatever adapter Apprise mounts on it."""

    def __init__(self, recorder: RequestRecorder) -> None:
        self._recorder = recorder  # first, since the base class mounts its own adapters
        super().__init__()
        self.trust_env = False  # no proxy variables and no .netrc, as in the http channel

    def mount(self, prefix: str, adapter: Any) -> None:
        super().mount(prefix, self._recorder)


class _RequestsStandIn:
    """What Apprise's modules have in place of the `requests` module."""

    def __getattr__(self, name: str) -> Any:
        recorder = _current.get()
        if recorder is not None and name in SENDING_FUNCTIONS:
            return partial(_send, recorder, name)
        if recorder is not None and name == "Session":
            return partial(_RecordedSession, recorder)
        return getattr(requests, name)


_STAND_IN = _RequestsStandIn()


@contextmanager
def recording(recorder: RequestRecorder) -> Iterator[None]:
    """Within the block, what Apprise sends from this thread goes through the recorder, and Apprise logs nothing."""
    token = _current.set(recorder)
    try:
        with values_unlogged():
            _install_stand_in()
            yield
    finally:
        _current.reset(token)
        recorder.close()


def is_recorded(plugin: object) -> bool:
    """Whether a recorder sees what this plugin sends. If not, an empty record does not prove that nothing was sent."""
    return getattr(sys.modules[type(plugin).__module__], "requests", None) is _STAND_IN


def _install_stand_in() -> None:
    """Runs before every notification, since a host program can make Apprise import its plugins again."""
    N_MGR.load_modules()  # type: ignore[no-untyped-call]
    for name, module in sys.modules.copy().items():
        if name.startswith("apprise.") and getattr(module, "__dict__", {}).get("requests") is requests:
            vars(module)["requests"] = _STAND_IN


def _send(recorder: RequestRecorder, function: str, /, *args: Any, **options: Any) -> Any:
    with _RecordedSession(recorder) as session:
        return getattr(session, function)(*args, **options)


# Apprise's warnings quote URLs, tokens and all.
logging.getLogger("apprise").addFilter(lambda _: _current.get() is None)
filter_loggers("urllib3")  # it logs URLs, in which some services take the text
