"""Who is calling."""

import string
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from agent_reach.core.model import Many, Model, Name, Text
from agent_reach.core.tool import Scope

_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Party(Model):
    """A user or an agent that the configuration lists. Its repr leaves out the token."""

    name: Name
    token: Text | None = None
    roles: Many[Name] = ()

    def __repr_args__(self) -> Any:
        return [("name", self.name)]

    def name_among(self, names: Collection[str | None]) -> str | None:
        """Their name as it stands among these from the configuration, if it does."""
        return self.name if self.name in names else None


class User(Party):
    """A person who may call tools, and may decide on calls."""

    department: Name | None = None


class ExternalUser(User):
    """A user whom an agent names and the configuration does not list. They hold no token and decide nothing."""


class SignedInUser(User):
    """A user whom the company's identity provider vouches for. Their roles follow their groups."""

    #: Their name is an e-mail address, which the configuration may write in another case.
    by_email: bool = False

    def name_among(self, names: Collection[str | None]) -> str | None:
        if self.name in names or not self.by_email:
            return super().name_among(names)
        return next((each for each in names if each and lower_ascii(each) == lower_ascii(self.name)), None)


class Agent(Party):
    """A program that calls tools, by itself or for the users that `acts_for` matches."""

    tools: Many[Name] = ("*",)
    acts_for: Many[Name] = ()
    scopes: Many[Scope] = ("public", "department", "personal")
    #: The OAuth client whose access tokens this entry narrows.
    client_id: Name | None = None


@dataclass(frozen=True, slots=True)
class AccessToken:
    """An access token of the company's provider, once verified. It is only ever sent to be exchanged."""

    value: str = field(repr=False)
    expires_at: float


@dataclass(frozen=True, slots=True)
class Caller:
    """Who makes a call: a person, a program, or a program acting for a person.

    With neither a user nor an agent, it is the configuration's owner.
    """

    user: User | None = None
    agent: Agent | None = None
    #: For a program that came with an access token, its OAuth client; "" if the token names none.
    client: str | None = None
    #: A caller who was rebuilt from the store has a `client`, and none of this.
    access_token: AccessToken | None = None

    @property
    def is_program(self) -> bool:
        """An agent, or the holder of an access token. Neither decides in a person's place."""
        return self.agent is not None or self.client is not None

    @property
    def signed_in_roles(self) -> tuple[str, ...] | None:
        """The roles for a call or a task to remember. Those of a listed user are in the configuration."""
        return self.user.roles if isinstance(self.user, SignedInUser) else None

    @property
    def is_owner(self) -> bool:
        return self.user is None and self.agent is None

    @property
    def key(self) -> str:
        """Equal for the same user through the same agent."""
        return f"{self.agent and self.agent.name}\0{self.user and self.user.name}"

    @property
    def user_name(self) -> str | None:
        return self.user.name if self.user else None

    @property
    def agent_name(self) -> str | None:
        return self.agent.name if self.agent else None

    @property
    def identity(self) -> tuple[str | None, str | None, str | None]:
        """What tells one caller from another, whatever their token and roles are just now."""
        return self.user_name, self.agent_name, self.client

    def is_person_with(self, *roles: str) -> bool:
        """True for the owner, and for a user in person who holds one of the roles. Never true of a program."""
        if self.is_program:
            return False
        return self.user is None or any(role in self.user.roles for role in roles)


OWNER = Caller()


def lower_ascii(text: str) -> str:
    """Unicode's own rules would turn the Kelvin sign into a k, and so one person's address into another's."""
    return text.lower() if text.isascii() else text.translate(_TO_LOWER)


def scope_of(caller: Caller) -> dict[str, Any]:
    """What templates and expressions see of a caller."""
    user = caller.user
    details = user and {"name": user.name, "department": user.department, "roles": list(user.roles)}
    return {"user": details, "agent": caller.agent_name}
