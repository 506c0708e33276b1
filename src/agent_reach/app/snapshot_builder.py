"""Turns one reading of the configuration into credentials, people and tools."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from agent_reach.app.watcher import DrainingSource, as_declared, files_of, read_again
from agent_reach.auth.directory import Directory
from agent_reach.auth.first_start import tokens_file
from agent_reach.auth.people import People
from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers import live_sources, load_registry, mcp_urls_of
from agent_reach.catalog.pins.keeper import PinKeeper
from agent_reach.catalog.policy.defaults import Defaults
from agent_reach.catalog.registry import Registry
from agent_reach.channels.base import Context
from agent_reach.channels.plugins import Channels
from agent_reach.config.loader import Config
from agent_reach.core.messages import Translator
from agent_reach.core.model import within
from agent_reach.credentials.cipher import key_in_file, keys_in_variables
from agent_reach.credentials.credential import OutboundCredential
from agent_reach.credentials.oauth.keeper import TokenKeeper
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.builtin_tools import builtin_tools
from agent_reach.services.search import ToolSearch
from agent_reach.store.database import Database
from agent_reach.tasks.declared import check_declared, workflow_tools
from agent_reach.tasks.scripts.tool import script_tools
from agent_reach.tasks.service import TaskService
from agent_reach.tasks.subscriptions.declared import bind_sources

log = logging.getLogger("agent_reach")
PYTHON = "python"

#: One of the program's own tools. It is built anew for each reading of the configuration.
PythonTool = Callable[[Builder], CompiledTool]


class Parts(Protocol):
    """The parts of a gateway that last from one reading of the configuration to the next."""

    secrets: Secrets
    channels: Channels
    database: Database
    people: People
    keeper: TokenKeeper
    pins: PinKeeper
    runtime: Runtime
    tool_search: ToolSearch
    tasks: TaskService


class SnapshotBuilder:
    """Builds a ConfigSnapshot, at the start and after each edit."""

    def __init__(self, gateway: Parts, *, embedded: bool) -> None:
        self._gateway = gateway
        self._embedded = embedded
        self._secrets = gateway.secrets
        self._channels = gateway.channels

    def rebuild(self, old: ConfigSnapshot, tools: list[PythonTool], watched: set[Path]) -> ConfigSnapshot:
        config = read_again(old.config)
        if config.settings.redis != old.settings.redis:
            log.warning("%s: redis: cannot change while the gateway runs; restart it to use the new one", config.label)
        with within(config.label):
            snapshot = self.build_without_tools(config, watched, old)
            self.load_tools(snapshot, tools)
        return snapshot

    def build_without_tools(
        self, config: Config, watched: set[Path], old: ConfigSnapshot | None = None
    ) -> ConfigSnapshot:
        settings = config.settings
        say = Translator(config.settings.language)
        watched |= files_of(config)
        self._secrets.add_from([settings.store, settings.redis])
        self._secrets.add_all(config.variables.secrets)
        self._secrets.add_all([*keys_in_variables(config.folder), key_in_file(config.folder)])
        emptied = bool(old and tokens_file(config) and (old.directory.emptied or not tokens_file(old.config)))
        directory = Directory(config, self._gateway.people, emptied=emptied)
        self._secrets.add_all(directory.tokens)
        self._secrets.add_from(as_declared(settings.approvals.notify))
        self._secrets.add(settings.oidc.client_secret if settings.oidc else "")
        for endpoint in (settings.model, settings.semantic_router.model):
            if not isinstance(endpoint, str | None):
                self._secrets.add(endpoint.api_key)
        store = None if self._gateway.database.is_remote else self._gateway.database.url.database
        private = tuple(Path(each) for each in (config.path, config.state_folder, store, config.env_file) if each)
        web = self._channels.web
        credentials = self._credentials(config, say, old)
        context = Context(config.folder, say, self._secrets, web, credentials, watched=watched, private=private)
        builder = Builder(context, self._channels, config.variables, Defaults(settings.defaults))
        live = {
            key: DrainingSource(each, lambda: self._gateway.runtime)
            for key, each in live_sources(settings, builder, self._gateway.pins).items()
        }
        is_any_per_user = any(each.is_per_user for each in credentials.values())
        sources = bind_sources(settings.triggers, self._channels, context)
        return ConfigSnapshot(config, settings, say, directory, builder, Registry(live), is_any_per_user, sources)

    def _credentials(
        self, config: Config, say: Translator, old: ConfigSnapshot | None
    ) -> dict[str, OutboundCredential]:
        """One that an edit has left alone stays the same object, with the tokens that it has fetched."""
        credentials = {}
        for name, settings in config.settings.credentials.items():
            before = old and old.say.language == say.language and old.settings.credentials.get(name)
            unset = config.variables.unset.get(("credentials", name), ())
            is_complete = old and not unset and ("credentials", name) not in old.config.variables.unset
            mcp_urls = mcp_urls_of(config.settings, name) if settings.oauth2 and settings.oauth2.is_per_user else ()
            is_unchanged = is_complete and as_declared(before) == as_declared(settings)
            if old and is_unchanged and old.builder.context.credentials[name].mcp_urls == mcp_urls:
                credentials[name] = old.builder.context.credentials[name]
                continue
            credentials[name] = OutboundCredential(
                name,
                settings,
                self._secrets,
                say,
                web=self._channels.web,
                folder=config.folder,
                unset=unset,
                keeper=self._gateway.keeper,
                mcp_urls=mcp_urls,
            )
        return credentials

    def load_tools(self, snapshot: ConfigSnapshot, tools: Iterable[PythonTool]) -> None:
        sources = {
            "configuration": load_registry(snapshot.settings.registry, snapshot.builder),
            PYTHON: [tool(snapshot.builder) for tool in tools],
            "builtin": [
                *builtin_tools(self._gateway.runtime, self._gateway.tool_search, snapshot.builder),
                *script_tools(self._gateway.tasks, snapshot),
            ],
        }
        sources["workflows"] = workflow_tools(
            self._gateway.tasks, snapshot, [*sources["configuration"], *sources[PYTHON]]
        )
        snapshot.registry.update(sources)
        check_declared(snapshot, has_every_tool=not self._embedded)
        if notify := snapshot.settings.approvals.notify:
            snapshot.registry.index.check(notify, "approvals.notify")


def add_python_tools(snapshot: ConfigSnapshot, tools: list[PythonTool]) -> None:
    if tools:
        snapshot.registry.update(
            {PYTHON: [*snapshot.registry.sources[PYTHON], *(tool(snapshot.builder) for tool in tools)]}
        )
