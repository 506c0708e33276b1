"""The server's log: one JSON object a line, with no argument's value, and with secrets and personal details masked."""

import logging
import re
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TextIO

from agent_reach.core.action import Action, timestamp
from agent_reach.core.frames import frames
from agent_reach.core.jsontext import dumps
from agent_reach.credentials.secrets import Secrets
from agent_reach.results.redaction import mask_log_message, mask_personal

MAX_QUEUED = 100_000
FLUSH_S = 0.05
_CODE = re.compile(r"[\w.:\-]{1,64}", re.ASCII)
_mask_name = lru_cache(maxsize=1024)(mask_personal)
_MASKS: dict[str, Callable[[str], str]] = {
    "error": mask_personal,
    "text": mask_log_message,
    "user": _mask_name,
    "tool": _mask_name,
}


class JsonLog(logging.Handler):
    """A logging handler that writes calls and messages as JSON lines.

    It writes from its own thread, so that a slow reader of the log never holds up a call.
    """

    def __init__(self, stream: TextIO, secrets: Secrets) -> None:
        super().__init__()
        self._stream = stream
        self._secrets = secrets
        self._queue: deque[dict[str, Any]] = deque(maxlen=MAX_QUEUED)
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write_loop, name="reach-log", daemon=True)
        self._writer.start()

    def call(self, action: Action) -> None:
        self._queue.append(
            {
                "ts": action.updated_at,
                "level": "info" if action.error is None else "warning",
                "event": "call",
                "trace_id": action.trace_id,
                "action_id": action.action_id,
                "tool": action.tool,
                "status": action.status,
                "flags": action.flags,
                "user": action.user,
                "agent": action.agent,
                "latency_ms": round(action.latency_ms, 1),
                "error": action.error and _code_of(action.error),
            }
        )

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            text += f"\n{frames(record.exc_info[1])}"
        text = self._secrets.text(text.encode(errors="replace").decode())
        self._queue.append({"ts": record.created, "level": record.levelname.lower(), "event": "message", "text": text})

    def close(self) -> None:
        self._closing.set()
        self._writer.join(5)
        super().close()

    def _write_loop(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(FLUSH_S)
            lines = [_line(self._queue.popleft()) for _ in range(len(self._queue))]
            if lines:
                with suppress(OSError, ValueError):  # a full disk or a closed pipe costs log lines, not calls
                    self._stream.write("".join(lines))
                    self._stream.flush()


def _code_of(error: dict[str, Any]) -> str:
    """The error's code, if it looks like one. A message, or a code that is prose, may quote an argument."""
    return str(error["code"]) if _CODE.fullmatch(error["code"]) else "failed"


def _line(fields: dict[str, Any]) -> str:
    fields["ts"] = timestamp(fields["ts"])
    if "@" in fields.get("trace_id", ""):  # a caller may name a trace anything
        fields["trace_id"] = mask_personal(fields["trace_id"])
    for name, mask in _MASKS.items():
        if fields.get(name):
            fields[name] = mask(fields[name])
    return dumps(fields) + "\n"
