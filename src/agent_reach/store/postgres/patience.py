"""How long a silent server is waited for."""

import time

import psycopg

#: A flight is given a second more for this many bytes.
BYTES_A_SECOND = 4 << 20
#: What a process that is stopping allows a server that it has already found silent.
HURRIED_S = 0.3
LOOK_AGAIN_S = 0.1


class Silence(psycopg.OperationalError):
    """The server did not answer in time."""

    def __init__(self) -> None:
        super().__init__("the store does not answer")


class Pulse:
    """What a process has lately heard from the server, on any connection. Times are readings of `time.monotonic`."""

    def __init__(self) -> None:
        self.answered_at = 0.0
        self.silent_at = 0.0
        self.is_stopping = False

    @property
    def is_silent(self) -> bool:
        return self.silent_at > self.answered_at


class Patience:
    """The wait of one piece of work. Until its first answer, it counts from when the server last answered anyone."""

    def __init__(self, pulse: Pulse, allowed_s: float) -> None:
        self.asked_at = time.monotonic()
        self._pulse = pulse
        self._allowed_s = allowed_s
        self._since = self.asked_at
        self._extra_s = 0.0
        self._was_answered = False

    def note_sent(self, size: int) -> None:
        now = time.monotonic()
        self._since = now if self._was_answered else max(self.asked_at, self._pulse.answered_at)
        self._extra_s = size / BYTES_A_SECOND

    def note_answer(self) -> None:
        self._since = time.monotonic()
        self._pulse.answered_at = self._since
        self._was_answered = True

    def check(self) -> None:
        """Raises Silence once the time is over."""
        pulse = self._pulse
        now = time.monotonic()
        allowed_s = HURRIED_S if pulse.is_stopping and pulse.is_silent else self._allowed_s + self._extra_s
        if now > self._since + allowed_s:
            if pulse.answered_at <= self._since + LOOK_AGAIN_S:  # or else only this connection or query is slow
                pulse.silent_at = now
            raise Silence
