"""Turns one reading of the configuration into credentials, people and tools."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.entry import Entry
from agent_reach.catalog.importers import live_sources, load_registry
from agent_reach.catalog.registry import Registry
from agent_reach.channels.base import Context
from agent_reach.channels.plugins import Channels
from agent_reach.channels.web.credentials import Credential
from agent_reach.config.directory import Directory
from agent_reach.config.first_start import tokens_file
from agent_reach.config.loader import Config
from agent_reach.core.messages import Say
from agent_reach.core.model import within
from agent_reach.pipeline.builtins import builtin_entries
from agent_reach.pipeline.pipeline import Pipeline
from agent_reach.pipeline.setup import Setup
from agent_reach.reloading import Lingering, Nobody, as_declared, files_of, read_again
from agent_reach.results.secrets import Secrets
from agent_reach.store.database import Database
from agent_reach.tasks.declared import check_declared, workflow_tools
from agent_reach.tasks.desk import Desk

log = logging.getLogger("agent_reach")
PYTHON = "python"

#: One of the program's own tools. It is built anew for each reading of the configuration.
PythonTool = Callable[[Builder], Entry]


class Parts(Protocol):
    """What lasts from one reading to the next."""

    secrets: Secrets
    channels: Channels
    database: Database
    pipeline: Pipeline
    tasks: Desk


class Assembly:
    def __init__(self, gateway: Parts, *, embedded: bool) -> None:
        self._gateway = gateway
        self._embedded = embedded
        self._secrets = gateway.secrets
        self._channels = gateway.channels

    def again(self, old: Setup, tools: list[PythonTool], watched: set[Path]) -> Setup:
        config = read_again(old.config)
        if config.settings.redis != old.settings.redis:
            log.warning("%s: redis: cannot change while the gateway runs; restart it to use the new one", config.label)
        with within(config.label):
            setup = self.set_up(config, watched, old)
            self.load_tools(setup, tools)
        return setup

    def set_up(self, config: Config, watched: set[Path], old: Setup | None = None) -> Setup:
        settings = config.settings
        say = Say(config.settings.language)
        watched |= files_of(config)
        self._secrets.add_from([settings.store, settings.redis])
        self._secrets.add_all(config.variables.secrets)
        self._secrets.add_from(as_declared(settings.approvals.notify))
        for endpoint in (settings.model, settings.semantic_router.model):
            if not isinstance(endpoint, str | None):
                self._secrets.add(endpoint.api_key)
        store = None if self._gateway.database.is_remote else self._gateway.database.url.database
        private = tuple(Path(each) for each in (config.path, config.state_folder, store, config.env_file) if each)
        web = self._channels.web
        credentials = self._credentials(config, say, old)
        context = Context(config.folder, say, self._secrets, web, credentials, watched=watched, private=private)
        builder = Builder(context, self._channels, config.variables)
        live = {
            key: Lingering(each, lambda: self._gateway.pipeline)
            for key, each in live_sources(settings, builder).items()
        }
        emptied = old and tokens_file(config) and (isinstance(old.directory, Nobody) or not tokens_file(old.config))
        return Setup(config, settings, say, Nobody() if emptied else Directory(config), builder, Registry(live))

    def _credentials(self, config: Config, say: Say, old: Setup | None) -> dict[str, Credential]:
        """One that an edit has left alone stays the same object, with the tokens that it has fetched."""
        credentials = {}
        for name, settings in config.settings.credentials.items():
            before = old and old.say.language == say.language and old.settings.credentials.get(name)
            if old and as_declared(before) == as_declared(settings):
                credentials[name] = old.builder.context.credentials[name]
            else:
                credentials[name] = Credential(
                    name, settings, self._secrets, say, web=self._channels.web, folder=config.folder
                )
        return credentials

    def load_tools(self, setup: Setup, tools: Iterable[PythonTool]) -> None:
        sources = {
            "configuration": load_registry(setup.settings.registry, setup.builder),
            PYTHON: [tool(setup.builder) for tool in tools],
            "builtin": builtin_entries(self._gateway.pipeline, setup.builder),
        }
        sources["workflows"] = workflow_tools(self._gateway.tasks, setup, [*sources["configuration"], *sources[PYTHON]])
        setup.registry.update(sources)
        check_declared(setup, has_every_tool=not self._embedded)
        if notify := setup.settings.approvals.notify:
            setup.registry.index.check(notify, "approvals.notify")


def add_python_tools(setup: Setup, tools: list[PythonTool]) -> None:
    if tools:
        setup.registry.update({PYTHON: [*setup.registry.sources[PYTHON], *(tool(setup.builder) for tool in tools)]})
