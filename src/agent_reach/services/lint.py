"""What `agent-reach check` points out in a configuration that is valid."""

from collections.abc import Iterator
from difflib import get_close_matches

from agent_reach.auth.directory import GUEST
from agent_reach.auth.rights import may_call
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.descriptions import weak_descriptions
from agent_reach.core.caller import Caller
from agent_reach.core.errors import did_you_mean
from agent_reach.core.tool import GATES, RISKS
from agent_reach.credentials.secret_settings import url_passwords
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.config_snapshot import ConfigSnapshot


def advise(snapshot: ConfigSnapshot) -> Iterator[str]:
    unset = snapshot.config.variables.unset
    for name, credential in snapshot.settings.credentials.items():
        if ("credentials", name) not in unset and any(len(value) < MIN_LENGTH for value in credential.secrets()):
            yield f"credentials.{name}: a value under {MIN_LENGTH} characters is too short to mask if it is echoed"
        for user in () if snapshot.settings.oidc else sorted(credential.users.keys() - snapshot.directory.users.keys()):
            hint = did_you_mean(user, snapshot.directory.users)
            yield f'credentials.{name}.users: "{user}" is not a listed user, so that credential is never used{hint}'
    yield from _about_sign_in(snapshot)
    yield from snapshot.builder.context.warnings
    for compiled in snapshot.registry.index.compiled_tools:
        if not compiled.builtin:
            yield from (f"{compiled.place}: {advice}" for advice in _about(compiled, snapshot))
    yield from weak_descriptions(
        [compiled for compiled in snapshot.registry.index.latest.values() if not compiled.builtin]
    )
    # Last, so that a long list does not bury it.
    for name in dict.fromkeys(name for names in unset.values() for name in names):
        yield f"{name} is not set, so the calls that need it are refused; add it to {snapshot.config.env_file}"


def _about_sign_in(snapshot: ConfigSnapshot) -> Iterator[str]:
    settings = snapshot.settings
    say = snapshot.say
    oidc = settings.oidc
    if oidc and not (oidc.roles or settings.users):
        yield say("lint_nobody_admitted")
    if oidc and not oidc.client_id:
        yield say("lint_no_console_client")
    permissions = [compiled.tool.permission for compiled in snapshot.registry.index.compiled_tools]
    known = {"admin", "monitor", GUEST}.union(*(each.required_roles + each.approver_roles for each in permissions))
    for group, roles in oidc.roles.items() if oidc else ():
        for role in sorted(set(roles) - known):
            for close in get_close_matches(role, known, n=1, cutoff=0.8):
                yield say("lint_role", group=group, role=role, close=close)
    for agent in settings.agents:
        if agent.client_id and not oidc:
            yield say("lint_client_without_oidc", name=agent.name)
    grants = {name: each.oauth2 for name, each in settings.credentials.items() if each.oauth2}
    shared = {
        name: oauth.token_url
        for name, oauth in grants.items()
        if oauth.authorize_url and not (oauth.own_callback or oauth.issuer)
    }
    if len(set(shared.values())) > 1:
        yield say("lint_shared_callback", names=say("comma").join(shared))


def _about(compiled: CompiledTool, snapshot: ConfigSnapshot) -> Iterator[str]:
    tool = compiled.tool
    directory = snapshot.directory
    permission = tool.permission
    for other in filter(None, map(snapshot.registry.index.find, tool.fallback)):
        if RISKS.index(other.tool.risk) > RISKS.index(tool.risk) or GATES.index(other.tool.gate) > GATES.index(
            tool.gate
        ):
            yield f"the fallback {other.tool.name} is riskier or more gated than this tool, so it is never tried"
    if tool.stale_accept and tool.writes:
        yield "stale_accept does nothing on a write"
    for name in snapshot.registry.index.unsent(compiled):
        yield f'the argument "{name}" is never sent'
    yield from compiled.advice
    if compiled.sender:
        yield from compiled.sender.advice
    if any(len(password) < MIN_LENGTH for password in url_passwords(str(tool.execution))):
        yield f"a password under {MIN_LENGTH} characters is too short to mask if it is echoed"
    if permission.scope != "public" and not permission.scope_arg:
        yield "scope has no scope_arg, so no argument is held to the user"
    strangers = set() if directory.oidc else set(permission.allow) - directory.users.keys() - directory.agents.keys()
    for name in sorted(strangers):
        yield f'permission.allow names "{name}", who is neither a user nor an agent'
    if why := _why_nobody_approves(compiled, snapshot):
        yield f"nobody could approve it: {why}"


def _why_nobody_approves(compiled: CompiledTool, snapshot: ConfigSnapshot) -> str | None:
    tool = compiled.tool
    users = snapshot.directory.users.values()
    agents = snapshot.directory.agents.values()
    roles = tool.permission.approver_roles
    no_role = f"no user has the role {' or '.join(roles)}"
    needs_approver = tool.gate == "approve" or tool.approve_when or tool.risk == "dangerous"
    oidc = snapshot.directory.oidc
    if oidc and any(role in given for given in oidc.roles.values() for role in roles):
        return None
    if not (users or agents or oidc):  # the first start makes an admin
        return no_role if (needs_approver or tool.gate == "confirm") and "admin" not in roles else None
    approvers = [user for user in users if Caller(user).is_person_with(*roles)]
    unattended_agents = [agent for agent in agents if may_call(Caller(None, agent), compiled)]
    external = snapshot.settings.external_users
    if not approvers:
        for_others = external or not (users or oidc) or any(not agent.acts_for for agent in unattended_agents)
        return no_role if needs_approver or (tool.gate == "confirm" and for_others) else None
    if tool.gate != "approve" or len(approvers) > 1 or unattended_agents or external or oidc:
        return None
    callers = [user for user in users if may_call(Caller(user), compiled)]
    return f"its only approver, {approvers[0].name}, is its only caller" if callers == approvers else None
