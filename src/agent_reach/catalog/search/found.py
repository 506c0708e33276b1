"""What a search gives."""

import msgspec


class Hit(msgspec.Struct, frozen=True):
    name: str
    #: Orders the hits of one search. It is no probability.
    score: float
    why: str


class Found(msgspec.Struct, frozen=True):
    #: Best first.
    tools: list[Hit]
    #: False when no tool fits, even if some are listed.
    match: bool
    trace_id: str | None = None
