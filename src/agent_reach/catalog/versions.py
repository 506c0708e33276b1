"""Keeps an older version of a tool from being a way round the newest one's gate."""

from dataclasses import replace

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.policy.origins import Origin
from agent_reach.core.tool import GATES, Tool


def with_newest_rules(older: CompiledTool, newest: CompiledTool) -> CompiledTool:
    """The older version, with at least the newest one's gate, approvers and audit."""
    own = older.tool
    ruling = newest.tool
    permission = {"approver_roles": _approvers(own, ruling)}
    audit = {"audit_level": "high"} if ruling.permission.audit_level == "high" else {}
    changes = {
        "gate": max(own.gate, ruling.gate, key=GATES.index),
        "permission": own.permission.model_copy(update={**permission, **audit}),
    }
    origins = older.origins
    if changes["gate"] != own.gate:
        origins = replace(origins, gate=Origin("newest", ruling.version))
    return replace(older, tool=own.model_copy(update=changes), origins=origins, newest=newest)


def _approvers(own: Tool, ruling: Tool) -> tuple[str, ...]:
    """The roles that may approve the older version: those that both versions name, if there are any."""
    mine = own.permission.approver_roles
    theirs = ruling.permission.approver_roles
    if GATES.index(own.gate) > GATES.index(ruling.gate) and not ruling.approve_when:
        return mine
    return tuple(role for role in theirs if role in mine) or theirs
