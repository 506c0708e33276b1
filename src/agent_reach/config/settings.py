"""The model of the configuration file."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from agent_reach.config.model import ModelSettings
from agent_reach.config.oidc import OidcSettings
from agent_reach.config.server import ServerSettings
from agent_reach.config.starters import Schedule, Trigger
from agent_reach.core.caller import Agent, User
from agent_reach.core.guards import Breaker, Rate, Reference
from agent_reach.core.hosts import is_secure_url
from agent_reach.core.messages import Language
from agent_reach.core.model import Count, HttpUrl, Many, Model, Name, NonNegative, Positive
from agent_reach.core.retention import Retention
from agent_reach.credentials.settings import CredentialSettings, HeaderValue

Attempts = Annotated[int, Field(ge=1, le=100)]
MIN_TOKEN = 16


class Retry(Model):
    """How many times a call that is safe to repeat is tried, and the pause between tries."""

    max_attempts: Attempts = 3
    interval_ms: NonNegative = 300


class Limiter(Model):
    """The default rate limit, for each tool that declares none."""

    per_connector_qps: Positive | None = None
    burst: Count | None = None

    @cached_property
    def rate(self) -> Rate | None:
        return Rate(qps=self.per_connector_qps, burst=self.burst) if self.per_connector_qps else None


class ApprovalCap(Model):
    """How many `dangerous` calls a user may make within `per_s` seconds before the rest need an approver."""

    calls: int = Field(default=10, ge=0)
    per_s: Positive = 3600


class ApprovalSettings(Model):
    """The `approvals` key: how long a call waits for a person, the cap, and the tool that notifies people."""

    expire_s: Positive = 86400
    cap: ApprovalCap = ApprovalCap()
    notify: Reference | None = None


class ExternalUsers(Model):
    """The roles of users whom an agent names and the configuration does not list."""

    roles: Many[Name] = ()


class EmbeddingsEndpoint(Model):
    """An OpenAI-compatible server that makes the embeddings for search."""

    base_url: HttpUrl
    name: Name
    api_key: HeaderValue = Field(default="", repr=False)


class SemanticRouter(Model):
    """The settings of tool search, and of the guessing of misspelt tool names."""

    enabled: bool = True
    #: How near an unknown name must be to a tool's, to be taken for it.
    threshold: float = Field(default=0.82, ge=0, le=1)
    #: A name on the model hub, a folder, or an endpoint.
    model: EmbeddingsEndpoint | str | None = None
    #: Below this, no tool fits a query.
    min_score: float = Field(default=0.26, ge=0, le=2)
    learn: bool = False

    @field_validator("model", mode="plain")
    @classmethod
    def _name_or_endpoint(cls, model: Any) -> EmbeddingsEndpoint | str:
        return model if isinstance(model, str) else EmbeddingsEndpoint.model_validate(model)


class ScriptSettings(Model):
    """The `scripts` key: whether `reach_run` is offered."""

    enabled: bool = True


class Settings(Model):
    """The whole configuration file, checked and with its variables filled in."""

    store: str = Field(default="sqlite:///.reach/reach.db", repr=False)
    redis: str | None = Field(default=None, repr=False)
    timezone: str | None = None
    language: Language = "en"
    users: tuple[User, ...] = ()
    agents: tuple[Agent, ...] = ()
    external_users: ExternalUsers | None = None
    oidc: OidcSettings | None = None
    credentials: dict[Name, CredentialSettings] = Field(default_factory=dict)
    limiter: Limiter = Limiter()
    retry: Retry = Retry()
    breaker: Breaker = Breaker()
    approvals: ApprovalSettings = ApprovalSettings()
    retention: Retention = Retention()
    semantic_router: SemanticRouter = SemanticRouter()
    model: ModelSettings | None = None
    scripts: ScriptSettings = ScriptSettings()
    server: ServerSettings = ServerSettings()
    workflows: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    schedules: tuple[Schedule, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    #: Tool keys, which the catalogue checks.
    defaults: dict[str, Any] = Field(default_factory=dict)
    #: Left as written: each kind of entry has its own importer in the catalogue.
    registry: tuple[dict[str, Any], ...] = Field(default=(), repr=False)

    @property
    def names_people(self) -> bool:
        return bool(self.users or self.agents or self.oidc)

    @property
    def resource(self) -> str:
        """What programs ask the provider for a token to. An audience serves only if it is an address of ours."""
        public_url = self.server.public_url
        ours = (each for each in (self.oidc.audience if self.oidc else ()) if f"{each}/".startswith(f"{public_url}/"))
        return next(ours, f"{public_url}/mcp")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f'"{name}" is not a time zone; write one such as Asia/Shanghai') from None
        return name

    @model_validator(mode="after")
    def _can_be_returned_to(self) -> Self:
        """An authorization server sends people back to `public_url`, with a code that must not travel in the clear."""
        needs = ["oidc"] if self.oidc else []
        for name, credential in self.credentials.items():
            grant = credential.oauth2.grant if credential.oauth2 else None
            if grant == "token_exchange" and not self.oidc:
                raise ValueError(f"credentials.{name}: token_exchange needs oidc, whose access tokens it exchanges")
            if grant == "authorization_code":
                needs.append(f"credentials.{name}")
                if name.partition("/")[0] in ("callback", "", ".", "..") or name.endswith("/"):
                    raise ValueError(f"credentials.{name}: this name cannot stand in /console/connect/NAME")
        if needs and not self.server.public_url:
            raise ValueError(f"server.public_url: is required with {needs[0]}")
        if needs and not is_secure_url(self.server.public_url or ""):
            raise ValueError(f"server.public_url: must be https:// with {needs[0]}, unless it is on loopback")
        return self

    @model_validator(mode="after")
    def _sign_ins_are_distinct(self) -> Self:
        by_email = self.oidc is not None and self.oidc.claims.by_email
        addresses = Counter(user.name.lower() for user in self.users if by_email and "@" in user.name)
        for index, user in enumerate(self.users):
            if addresses[user.name.lower()] > 1:
                raise ValueError(f"users[{index}] ({user.name}): name: is listed twice, if only in another case")
        clients = Counter(agent.client_id for agent in self.agents)
        for index, agent in enumerate(self.agents):
            if agent.client_id and clients[agent.client_id] > 1:
                raise ValueError(f"agents[{index}] ({agent.name}): client_id: is listed twice")
        return self

    @model_validator(mode="after")
    def _people_are_distinct(self) -> Self:
        holders: dict[str, str] = {}
        for key, parties in (("users", self.users), ("agents", self.agents)):
            names = Counter(party.name for party in parties)
            for index, party in enumerate(parties):
                place = f"{key}[{index}] ({party.name})"
                if names[party.name] > 1:
                    raise ValueError(f"{place}: name: is listed twice")
                if party.token is None:
                    continue
                if not party.token.strip():
                    raise ValueError(f"{place}: token: is empty")
                if len(party.token.strip()) < MIN_TOKEN:
                    raise ValueError(
                        f"{place}: its token is under {MIN_TOKEN} characters, so it can be guessed; "
                        "make one with `openssl rand -hex 16`"
                    )
                if holders.setdefault(party.token.strip(), place) != place:
                    raise ValueError(f"{place}: token: is also the token of {holders[party.token.strip()]}")
        return self
