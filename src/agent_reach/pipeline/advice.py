"""What `agent-reach check` points out in a configuration that is valid."""

from collections.abc import Iterator

from agent_reach.catalog.entry import Entry
from agent_reach.pipeline.setup import Setup
from agent_reach.results.secrets import MIN_LENGTH, url_passwords


def advise(setup: Setup) -> Iterator[str]:
    for name, credential in setup.settings.credentials.items():
        if any(len(value) < MIN_LENGTH for value in credential.secrets()):
            yield f"credentials.{name}: a value under {MIN_LENGTH} characters is too short to mask if it is echoed"
    for party in (*setup.settings.users, *setup.settings.agents):
        if party.token and len(party.token) < 16:
            yield f"{party.name}: a token under 16 characters can be guessed"
    for entry in setup.registry.index.entries:
        if not entry.builtin:
            yield from (f"{entry.place}: {advice}" for advice in _about(entry, setup))


def _about(entry: Entry, setup: Setup) -> Iterator[str]:
    tool, directory = entry.tool, setup.directory
    permission = tool.permission
    if entry.sender:
        yield from entry.sender.advice
    if any(len(password) < MIN_LENGTH for password in url_passwords(str(tool.execution))):
        yield f"a password under {MIN_LENGTH} characters is too short to mask if it is echoed"
    if permission.scope != "public" and not permission.scope_arg:
        yield "scope has no scope_arg, so no argument is held to the user"
    for name in set(permission.allow) - directory.users.keys() - directory.agents.keys():
        yield f'permission.allow names "{name}", who is neither a user nor an agent'
    # With no people listed, the first start makes an admin.
    roles = [user.roles for user in directory.users.values()] if directory.users or directory.agents else [("admin",)]
    approvers = [held for held in roles if set(held) & set(permission.approver_roles)]
    needs_approver = tool.gate == "approve" or tool.approve_when or tool.risk == "dangerous"
    for_others = tool.gate == "confirm" and (setup.settings.external_users or not directory.users)
    if (needs_approver or for_others) and not approvers:
        yield f"nobody could approve it: no user has the role {' or '.join(permission.approver_roles)}"
    elif tool.gate == "approve" and len(roles) == 1 and not directory.agents and directory.users:
        yield "nobody could approve it: its only approver is its only caller"
