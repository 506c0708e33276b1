"""What a search gives."""

import msgspec


class Hit(msgspec.Struct, frozen=True):
    """One tool that a search found, with its score and the reason."""

    name: str
    #: Orders the hits of one search. It is no probability.
    score: float
    why: str


class Found(msgspec.Struct, frozen=True):
    """The result of a search: the tools, best first, and whether any of them fits."""

    #: Best first.
    tools: list[Hit]
    #: False when no tool fits, even if some are listed.
    match: bool
    trace_id: str | None = None
