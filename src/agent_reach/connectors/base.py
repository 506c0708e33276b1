"""What a connector's author sees. A sandboxed worker imports this, so it stays light."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from agent_reach.connectors.session import Session

Status = Literal["ok", "param_error", "error"]
_STATUSES = get_args(Status)


@dataclass
class Req:
    """The request that a connector handles. `args` are already repaired and validated."""

    args: dict[str, Any] = field(default_factory=dict)


@dataclass
class Result:
    """What a connector returns.

    `summary` is what the model reads and `raw` is the output. Say `error` only of what surely did not succeed.
    """

    status: Status = "ok"
    summary: str = ""
    raw: Any = None
    #: Metrics for the gateway's log, which takes only those that are numbers.
    stats: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.status not in _STATUSES:
            raise ValueError(f"a Result's status is ok, param_error or error, not {self.status!r}")


@dataclass
class Credential:
    """A connector's view of its credential.

    Pass `headers` to `self.session`. They hold placeholders, which the gateway swaps on the way out.
    """

    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Ctx:
    """The context of a call: who is calling, and under which ids."""

    user: str | None = None
    agent: str | None = None
    session: str | None = None
    action_id: str = ""
    trace_id: str | None = None
    credentials: Mapping[str, Credential] = field(default_factory=dict)

    def get_credential(self, name: str) -> Credential:
        """The connector's credential, under its own name or the credential's. Any other has no headers."""
        found = self.credentials.get(name)
        return Credential(dict(found.headers) if found else {})


class ReachConnector:
    """The base class of a tool that is written in Python.

    Subclass it and write `handle`. Any key of a tool can be an attribute.
    """

    name: str = ""
    #: Any word, such as "http_json", says that it uses the network, and so needs `allowed_domains`.
    protocol: str | None = None
    session: Session = Session()

    async def handle(self, ctx: Ctx, req: Req) -> Result:
        raise NotImplementedError
