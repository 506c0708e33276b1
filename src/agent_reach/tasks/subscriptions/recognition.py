"""Gives each message a key, which a redelivery shares and an equal message that was sent again does not."""

import time
from hashlib import blake2b

from agent_reach.channels.shared.subscribing import Delivery
from agent_reach.core.ids import new_trace_id
from agent_reach.core.jsontext import fingerprint
from agent_reach.store.subscriptions import Arrival

#: A broker has by then taken back, and delivered again, what a stalled node held.
REDELIVERY_S = 60


class Recognizer:
    """Keys the messages of one connection.

    A message with neither an id nor a place in a stream is taken for an earlier one only if the source calls it a
    redelivery, and it is like one whose task was stored and whose acknowledgement was never confirmed.
    """

    def __init__(self, unacknowledged: dict[str, str]) -> None:
        """`unacknowledged` is what earlier connections left: each message's likeness by its key."""
        self._unacknowledged = dict(unacknowledged)
        self._in_store = set(unacknowledged)
        self._stale_at = time.monotonic() + REDELIVERY_S

    def arrival_of(self, delivery: Delivery) -> Arrival:
        name = delivery.message_id or delivery.position
        if not name and delivery.handle is None:
            return Arrival(new_trace_id())
        # An id counts together with the body, since some publishers give one id to several messages.
        body = blake2b(delivery.body).hexdigest()
        if name:
            return Arrival(fingerprint(name, body))
        likeness = fingerprint(delivery.packet_id, body)
        if delivery.is_redelivered:
            for key in (key for key, earlier in self._unacknowledged.items() if earlier == likeness):
                del self._unacknowledged[key]
                self._in_store.discard(key)
                return Arrival(key, likeness)
        return Arrival(new_trace_id(), likeness)

    def caught_up(self) -> list[str]:
        """Notes that no redelivery is at the head of the source, and gives the keys that the store should now forget.

        Their acknowledgements had most likely arrived, and after another crash they could be mistaken for later
        messages. They stay in memory for a while, in case a stalled node still holds their messages.
        """
        if time.monotonic() >= self._stale_at:
            self._unacknowledged.clear()
        keys = list(self._in_store)
        self._in_store.clear()
        return keys
