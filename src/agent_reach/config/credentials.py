"""How credentials are declared."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from agent_reach.core.hosts import Host
from agent_reach.core.model import Many, Model, Text


def _one_line(value: str) -> str:
    if not value.strip().isprintable():
        raise ValueError("cannot hold a line break or a control character")
    return value.strip()


HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]
HeaderValue = Annotated[Text, AfterValidator(_one_line)]


class Basic(Model):
    username: Text
    password: Text = Field(default="", repr=False)


class CredentialSettings(Model):
    bearer: HeaderValue | None = Field(default=None, repr=False)
    basic: Basic | None = None
    headers: dict[HeaderName, HeaderValue] = Field(default_factory=dict, repr=False)
    query: dict[str, Text] = Field(default_factory=dict, repr=False)
    hosts: Many[Host] | None = None

    @model_validator(mode="after")
    def _has_a_kind(self) -> Self:
        if self.bearer is not None and self.basic:
            raise ValueError("bearer and basic both set the Authorization header; keep one")
        if self.bearer is None and not (self.basic or self.headers or self.query):
            raise ValueError("needs one of bearer, basic, headers or query")
        return self

    def secrets(self) -> list[str]:
        """The values that must never be shown."""
        # With no password, the user name is the key.
        basic = [self.basic.password or self.basic.username] if self.basic else []
        jars = [value for name, value in self.headers.items() if name.lower() == "cookie"]
        cookies = [cookie.partition("=")[2].strip(' "') for jar in jars for cookie in jar.split(";")]
        values = [self.bearer, *basic, *self.headers.values(), *cookies, *self.query.values()]
        return [value for value in values if value]
