"""Parses server-sent events as their bytes arrive."""

from agent_reach.core.reply import MAX_REPLY

#: Before a stream is resumed, unless the server names another pause.
RETRY_S = 1.0
MIN_RETRY_S = 0.05
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class EventTooLarge(Exception):
    """An event is longer than MAX_REPLY."""


class EventParser:
    """Parses one stream of events, which may go on over several responses."""

    __slots__ = ("_data", "_ended_in_cr", "_id", "_is_message", "_size", "_unfinished", "last_id", "retry_s")

    def __init__(self) -> None:
        #: From where the stream can be resumed.
        self.last_id = b""
        self.retry_s = RETRY_S
        self.begin_response()

    def begin_response(self) -> None:
        """Drops what the last response left unfinished."""
        self._unfinished = bytearray()
        self._ended_in_cr = False
        self._id = self.last_id
        self._data: list[bytes] = []
        self._size = 0
        self._is_message = True

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each `message` event that this completes, unless it is empty. Raises EventTooLarge."""
        if self._ended_in_cr:
            chunk = chunk.removeprefix(b"\n")
        self._ended_in_cr = chunk.endswith(b"\r")
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        lines = chunk[:end].splitlines()
        if lines and self._unfinished:
            lines[0] = b"".join((self._unfinished, lines[0]))
            self._unfinished.clear()
        self._unfinished += chunk[end:]
        events = []
        for line in lines:
            if line:
                self._take_field(line)
            elif data := self._end_event():
                events.append(data)
        if self._size + len(self._unfinished) > MAX_REPLY:
            raise EventTooLarge
        return events

    def _take_field(self, line: bytes) -> None:
        name, _, value = line.removeprefix(_BYTE_ORDER_MARK).partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data.append(value)
            self._size += len(line)
            if self._size > MAX_REPLY:
                raise EventTooLarge
        elif name == b"event":
            self._is_message = value in (b"message", b"")
        elif name == b"id" and 0 not in value:
            self._id = value
        elif name == b"retry" and value.isdigit() and len(value) < 10:
            self.retry_s = max(int(value) / 1000, MIN_RETRY_S)

    def _end_event(self) -> bytes:
        data = b"\n".join(self._data) if self._is_message else b""
        self.last_id = self._id
        self._data = []
        self._size = 0
        self._is_message = True
        return data
