"""For testing a connector with no gateway running."""

from collections.abc import Mapping

from agent_reach.connectors.base import Credential, Ctx

__all__ = ["MockCtx"]


class MockCtx(Ctx):
    """Stands in for the gateway's `ctx`. `self.session` then connects directly, and sends headers as they are.

    `credentials` gives headers by name: `MockCtx(credentials={"order_query": {"Authorization": "Bearer test"}})`.
    """

    def __init__(
        self,
        *,
        credentials: Mapping[str, Credential | Mapping[str, str]] | None = None,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        action_id: str = "act_test",
        trace_id: str | None = None,
    ) -> None:
        given = (credentials or {}).items()
        held = {name: each if isinstance(each, Credential) else Credential(dict(each)) for name, each in given}
        super().__init__(user, agent, session, action_id, trace_id, held)
