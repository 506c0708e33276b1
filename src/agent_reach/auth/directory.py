"""From tokens and names to callers."""

from collections.abc import Iterable
from copy import copy
from fnmatch import fnmatchcase
from hashlib import sha256
from typing import Self

from agent_reach.auth.first_start import people
from agent_reach.config.loader import Config
from agent_reach.config.settings import ExternalUsers
from agent_reach.core.call import check_label
from agent_reach.core.caller import Agent, Caller, ExternalUser, User
from agent_reach.core.errors import Forbidden


class Directory:
    """The configured users and agents, looked up by name or by token."""

    def __init__(self, config: Config) -> None:
        listed = people(config)
        self._hold(listed.users, listed.agents, config.settings.external_users)

    def _hold(self, users: Iterable[User], agents: Iterable[Agent], external: ExternalUsers | None) -> None:
        self.users = {user.name: user for user in users}
        self.agents = {agent.name: agent for agent in agents}
        self.external = external
        #: Users whom a refused edit removed. As external users they would gain roles that they never had.
        self._barred: set[str] = set()
        # Tokens are found by their hash, so the time that a look-up takes says nothing about them.
        parties: list[User | Agent] = [*self.users.values(), *self.agents.values()]
        self._holders = {sha256(party.token.strip().encode()).digest(): party for party in parties if party.token}

    @property
    def admits_anyone(self) -> bool:
        return bool(self._holders)

    def narrowed_to(self, users: Iterable[User], agents: Iterable[Agent], external: ExternalUsers | None) -> Self:
        narrowed = copy(self)
        narrowed._hold(users, agents, external)
        narrowed._barred = self._barred | (self.users.keys() - narrowed.users.keys())
        return narrowed

    def differences(self, later: "Directory") -> list[str]:
        """The names of the users and agents that `later` changes or removes."""
        names = [name for name, user in self.users.items() if later.users.get(name) != user]
        names += [name for name, agent in self.agents.items() if later.agents.get(name) != agent]
        return names if later.external == self.external else [*names, "external_users"]

    def holder_of(self, token: bytes, named_user: str | None = None) -> Caller | None:
        """The token's holder, acting for `named_user` if that is allowed (else Forbidden). None for a wrong token."""
        holder = self._holders.get(sha256(token).digest())
        if isinstance(holder, Agent):
            return self._acting(holder, named_user)
        if holder and named_user not in (None, holder.name):
            raise Forbidden("a user's token cannot act for another user")
        return Caller(holder) if holder else None

    def caller(self, user: str | None = None, agent: str | None = None) -> Caller:
        """The caller with these names; with neither, the owner."""
        if agent is not None:
            if agent not in self.agents:
                raise Forbidden(f'there is no agent named "{agent}"')
            return self._acting(self.agents[agent], user)
        if user is not None and user not in self.users:
            raise Forbidden(f'there is no user named "{user}"')
        return Caller(None if user is None else self.users[user])

    def _acting(self, agent: Agent, name: str | None) -> Caller:
        if name is None:
            return Caller(None, agent)
        if any(fnmatchcase(name, pattern) for pattern in agent.acts_for):
            if user := self.users.get(name):
                return Caller(user, agent)
            if self.external and name.strip() and name not in self._barred:
                check_label("the user's name", name, 200)
                return Caller(ExternalUser.model_construct(name=name, roles=self.external.roles), agent)
        raise Forbidden(f'the agent "{agent.name}" may not act for "{name}"')
