"""Tools that admins register while the gateway runs. They are kept in the store, so every process has them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.entry import Entry
from agent_reach.catalog.registry import NameTaken
from agent_reach.config.secret_settings import secrets_in, url_passwords
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, ConfigError, Conflict, NotFound
from agent_reach.core.jsontext import dumps
from agent_reach.pipeline import rights
from agent_reach.pipeline.pipeline import Pipeline
from agent_reach.pipeline.setup import Setup
from agent_reach.results.secrets import MIN_LENGTH
from agent_reach.store.shelf import Shelf

log = logging.getLogger("agent_reach")
SOURCE = "registered"
ADMINS_ONLY = "only a user with the role admin may change the registry"


class Registration:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._shelf = Shelf(pipeline.journal.database)
        self._declarations: dict[str, dict[str, Any]] = {}
        #: By revision, so that a change compiles only the tool that changed.
        self._built: dict[str, Entry] = {}
        self._changing = asyncio.Lock()

    async def put(self, admin: Caller, name: str, declaration: Any) -> Entry:
        """Adds the tool, or replaces the one of that name and version."""
        rights.require_admin(admin, ADMINS_ONLY)
        if not isinstance(declaration, dict) or declaration.get("name", name) != name:
            raise BadRequest(f'the body must be a tool named "{name}"')
        declaration = {**declaration, "name": name}
        if _holds_a_secret(declaration) or self._pipeline.secrets.scrub(declaration) is not declaration:
            raise BadRequest("a registered tool is stored as it is, so it cannot hold a secret; name a credential")
        async with self._changing:
            await self._sync()
            entry = self._vetted(admin, declaration)
            await self._shelf.put(entry.tool, declaration, admin.user_name)
            await self._sync()
        return entry

    async def delete(self, admin: Caller, name: str) -> None:
        """Removes `name@version`, or every version of a bare name."""
        rights.require_admin(admin, ADMINS_ONLY)
        check_label("name", name)
        bare, _, version = name.partition("@")
        _refuse_others_names(self._pipeline.setup, bare)
        async with self._changing:
            await self._sync()
            kept = [each for each in self._entries if each.tool.name != bare or version not in ("", each.tool.version)]
            try:
                self._check_without(kept)
            except ConfigError as error:
                raise Conflict(f"another tool refers to it: {error}") from None
            if not await self._shelf.remove(bare, version or None, admin.user_name):
                raise NotFound(f'there is no registered tool named "{name}"')
            await self._sync()

    def declaration(self, admin: Caller, full_name: str) -> dict[str, Any] | None:
        """A registered tool as it was declared; None for one from any other source."""
        rights.require_admin(admin, ADMINS_ONLY)
        found = (revision for revision, entry in self._built.items() if entry.tool.full_name == full_name)
        return self._declarations.get(next(found, ""))

    async def sync(self) -> None:
        """Takes in what any process has changed."""
        async with self._changing:
            await self._sync()

    @asynccontextmanager
    async def moving_to(self, setup: Setup) -> AsyncIterator[None]:
        """Builds the tools anew in a setup that the block puts in force, so that they are never missing."""
        async with self._changing:
            built = await asyncio.to_thread(_install, setup, self._declarations, {})
            yield
            self._built = built

    @property
    def _entries(self) -> list[Entry]:
        return self._pipeline.setup.registry.sources.get(SOURCE, [])

    def _check_without(self, kept: list[Entry]) -> None:
        registry = self._pipeline.setup.registry
        # A live source that might offer the same name is no reason to break a reference that works.
        for broken in set(registry.trial({SOURCE: kept}).dangling) - set(registry.index.dangling):
            raise ConfigError(broken)

    def _vetted(self, admin: Caller, declaration: dict[str, Any]) -> Entry:
        registry = self._pipeline.setup.registry
        _refuse_others_names(self._pipeline.setup, declaration["name"])
        try:
            entry = _build(self._pipeline.setup.builder.untrusted(), declaration)
            others = [each for each in self._entries if each.tool.full_name != entry.tool.full_name]
            index = registry.trial({SOURCE: [*others, entry]})
            targets = [(key, index.target(reference, key)) for key, reference in entry.tool.references()]
        except NameTaken as error:
            raise Conflict(str(error)) from None
        except ConfigError as error:
            raise BadRequest(str(error)) from None
        for key, target in targets:  # which would run on the configuration's authority
            if not rights.may_call(admin, target):
                raise BadRequest(f"{key}: you may not call {target.tool.name}, so your tool cannot refer to it")
        return entry

    async def _sync(self) -> None:
        if await self._shelf.revisions() != self._declarations.keys():
            declarations = await self._shelf.declarations()
            self._built = _install(self._pipeline.setup, declarations, self._built)
            self._declarations = declarations


def _holds_a_secret(declaration: dict[str, Any]) -> bool:
    written = (each for key in ("execution", "bind") for each in secrets_in(declaration.get(key)))
    return bool(url_passwords(dumps(declaration))) or any(len(each) >= MIN_LENGTH for each in written)


def _build(builder: Builder, declaration: dict[str, Any]) -> Entry:
    return builder.build(declaration, f"the registered tool {declaration['name']}")


def _refuse_others_names(setup: Setup, name: str) -> None:
    holder = setup.registry.index.find(name)
    if holder and not holder.builtin and holder not in setup.registry.sources.get(SOURCE, []):
        raise Conflict(f'"{name}" belongs to the configuration and cannot be changed here')


def _install(setup: Setup, declarations: dict[str, dict[str, Any]], known: dict[str, Entry]) -> dict[str, Entry]:
    """The configuration may have changed since they were stored. One that no longer fits is left out."""
    built = {}
    builder = setup.builder.untrusted().for_stored()
    for revision, declaration in declarations.items():
        try:
            _refuse_others_names(setup, declaration["name"])
            built[revision] = known.get(revision) or _build(builder, declaration)
        except (ConfigError, Conflict) as error:
            log.warning("a registered tool is left out: %s", error)
    entries = list(built.values())
    while True:
        try:
            setup.registry.update({SOURCE: entries})
            return built
        except ConfigError as error:
            log.warning("a registered tool is left out: %s", error)
            misfit = next((each for each in entries if str(error).startswith(f"{each.place}:")), entries[-1])
            entries = [each for each in entries if each is not misfit]
