"""Prints each tool's risk, gate and roles, and the rule or guess that gave them."""

from collections import Counter, defaultdict
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.cli.printing import show, show_json
from agent_reach.core.messages import Translator
from agent_reach.core.tool import RISKS

#: A longer name or list of roles pushes its own row along, and not the whole column.
MAX_WIDTH = 44


def show_policy(compiled_tools: list[CompiledTool], say: Translator, *, as_json: bool) -> None:
    policies = [_policy_of(compiled, say) for compiled in compiled_tools]
    if as_json:
        show_json({"tools": policies})
        return
    if not policies:
        show(say("policy_no_tools"))
        return
    versions = Counter(policy["name"] for policy in policies)
    rows = [("TOOL", "RISK", "GATE", "ROLES", "FROM")]
    for policy in policies:
        name = policy["name"] if versions[policy["name"]] == 1 else f"{policy['name']}@{policy['version']}"
        rows.append((name, policy["risk"], _gate(policy), _callers(policy), _origins(policy["from"])))
    widths = [min(max(len(row[column]) for row in rows), MAX_WIDTH) for column in range(4)]
    for *cells, origins in rows:
        show("  ".join([*map(str.ljust, cells, widths), origins]))
    risks = Counter(policy["risk"] for policy in policies)
    counts = ", ".join(f"{risks[risk]} {risk}" for risk in RISKS if risks[risk])
    show("\n" + say("policy_one_tool" if len(policies) == 1 else "policy_tools", count=len(policies), risks=counts))


def _policy_of(compiled: CompiledTool, say: Translator) -> dict[str, Any]:
    tool = compiled.tool
    origins = compiled.origins
    conditions = [each.tool.approve_when.source for each in compiled.ruling if each.tool.approve_when]
    roles = origins.roles.words(say)
    newest = compiled.newest and compiled.newest.tool
    if newest and newest.needed_roles not in ((), tool.needed_roles):
        roles += say("origin_newest_roles", version=newest.version, roles=say("or").join(newest.needed_roles))
    return {
        "name": tool.name,
        "version": tool.version,
        "risk": tool.risk,
        "gate": tool.gate,
        "approve_when": " || ".join(dict.fromkeys(conditions)) or None,
        "roles": list(tool.needed_roles),
        "allow": list(tool.permission.allow),
        "approver_roles": list(tool.permission.approver_roles),
        "from": {"risk": origins.risk.words(say), "gate": origins.gate.words(say), "roles": roles},
    }


def _gate(policy: dict[str, Any]) -> str:
    if policy["gate"] == "approve":
        return f"approve by {','.join(policy['approver_roles'])}"
    return f"{policy['gate']} or approve" if policy["approve_when"] else str(policy["gate"])


def _callers(policy: dict[str, Any]) -> str:
    roles = ",".join(policy["roles"])
    if policy["risk"] != "forbidden":
        return roles or "any"
    if not policy["allow"]:
        return "nobody"
    return f"only {','.join(policy['allow'])}{roles and f' as {roles}'}"


def _origins(origins: dict[str, str]) -> str:
    """`risk: method GET; gate, roles: by its risk`"""
    keys = defaultdict(list)
    for key, origin in origins.items():
        keys[origin].append(key)
    return "; ".join(f"{', '.join(each)}: {origin}" for origin, each in keys.items())
