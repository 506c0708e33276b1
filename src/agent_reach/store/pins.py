"""The pinned definitions of MCP servers' tools. Each change commits with its audit record, so it is recorded once."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial

from sqlalchemy import func, select

from agent_reach.core.ids import new_id
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.database import Database
from agent_reach.store.tables import pinned_servers, pins

#: For one server. A tool beyond that gets no pin, and so is not published.
MAX_PINS = 10_000
#: The version of a tool that its server does not list.
GONE = ""

_IS_SERVER = pinned_servers.c.id == param("server_id")
_SERVERS = select(pinned_servers.c.id, pinned_servers.c.marks).order_by(pinned_servers.c.id)
_REVISIONS = select(pinned_servers.c.id, pinned_servers.c.revision)
_ADD_SERVER = insert_into(pinned_servers)
_MARK = pinned_servers.update().where(_IS_SERVER).values(marks=param("new_marks"))
_REVISE = pinned_servers.update().where(_IS_SERVER).values(revision=pinned_servers.c.revision + 1)
_OF_SERVER = pins.c.server == param("server_id")
_IS_PIN = _OF_SERVER & (pins.c.tool == param("name"))
_ALL = select(pins).where(_OF_SERVER)
_ONE = select(pins).where(_IS_PIN)
_NAMES = select(pins.c.tool).where(_OF_SERVER)
_COUNT = select(func.count()).select_from(pins).where(_OF_SERVER)
_ADD = insert_into(pins)
_DELETE_PASSING = pins.delete().where(_OF_SERVER, pins.c.is_new == 1, pins.c.latest_version == GONE)
_SHOW = pins.update().where(_IS_PIN).values(shown_version=param("version"))

#: Given each stored server's marks by its id, and a way to get its tools' names, it picks the id that is meant.
ChooseServer = Callable[[dict[str, str], Callable[[str], set[str]]], str | None]


@dataclass(frozen=True, slots=True)
class Sighting:
    """One tool as its server lists it."""

    #: The name under which the gateway lists it.
    name: str
    version: str
    #: JSON. None for a tool that is gone.
    definition: str | None


@dataclass(frozen=True, slots=True)
class Pin:
    """A row of `pins`: the definition of a tool that models are shown, and the latest that any node was given."""

    server: str
    tool: str
    is_new: int
    pinned_version: str
    pinned: str | None
    latest_version: str
    latest: str | None
    shown_version: str | None
    changed_at: float

    @property
    def waits(self) -> bool:
        """Whether an admin has something to accept."""
        return self.latest_version != GONE and (bool(self.is_new) or self.latest_version != self.pinned_version)


def first_pin(server: str, tool: str, seen: Sighting, *, is_new: bool) -> Pin:
    return Pin(server, tool, int(is_new), seen.version, seen.definition, seen.version, None, None, time.time())


class PinStore:
    """The tables `pinned_servers` and `pins`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def servers(self) -> dict[str, str]:
        """Each server's marks, by its id."""
        return await self._database.read(lambda cursor: dict(cursor.all(_SERVERS)))

    async def revisions(self) -> dict[str, int]:
        return await self._database.read(lambda cursor: dict(cursor.all(_REVISIONS)))

    async def find(self, choose: ChooseServer) -> str | None:
        return await self._database.read(lambda cursor: choose(dict(cursor.all(_SERVERS)), partial(_names, cursor)))

    async def enrol(self, choose: ChooseServer, marks: str, label: str, first: Mapping[str, Sighting]) -> str:
        """Gives the id of the server, which takes these marks. If none is chosen, it is new, and `first` is pinned."""

        def work(cursor: Cursor) -> str:
            cursor.lock("pinned servers")
            if server := choose(dict(cursor.all(_SERVERS)), partial(_names, cursor)):
                cursor.run(_MARK, server_id=server, new_marks=marks)
                return server
            server = new_id("srv")
            kept = list(first.items())[:MAX_PINS]
            cursor.run(_ADD_SERVER, id=server, marks=marks, revision=0)
            cursor.insert_new(_ADD, [asdict(first_pin(server, tool, seen, is_new=False)) for tool, seen in kept])
            chain.append_event(
                cursor, "tools_pinned", source=label, tools={seen.name: seen.version for _, seen in kept}
            )
            return server

        return await self._database.write(work)

    async def pins_of(self, server: str) -> dict[str, Pin]:
        rows = await self._database.read(lambda cursor: cursor.all(_ALL, server_id=server))
        return {pin.tool: pin for pin in (Pin(*row) for row in rows)}

    async def record(self, server: str, label: str, sightings: Mapping[str, Sighting]) -> None:
        """Makes these the latest versions of their tools, and audits those that were not already."""

        def work(cursor: Cursor) -> None:
            cursor.lock("pins", server)
            room = _room(cursor, server, len(sightings))
            for tool, seen in sightings.items():
                before = _pin(cursor, server, tool)
                if seen.version == (before.latest_version if before else GONE) or not (before or room > 0):
                    continue
                room -= 0 if before else 1
                after = _after(before, seen) if before else first_pin(server, tool, seen, is_new=True)
                _put(cursor, after)
                chain.append_event(
                    cursor,
                    "tool_changed",
                    source=label,
                    tool=seen.name,
                    change=_change(before, after),
                    pinned=None if after.is_new else after.pinned_version,
                    version=seen.version or None,
                )

        await self._database.write(work)

    async def note_shown(self, shown: Iterable[Pin]) -> None:
        rows = [{"server_id": pin.server, "name": pin.tool, "version": pin.latest_version} for pin in shown]
        if rows:
            await self._database.write(lambda cursor: cursor.run_many(_SHOW, rows))

    async def accept(self, seen: list[tuple[Pin, str, str]], by: str | None) -> bool:
        """Pins the latest version of each, given with its name and source. False, and none, if one has moved on."""

        def work(cursor: Cursor) -> bool:
            cursor.lock("pins", *(pin.server for pin, _, _ in seen))
            stored = [_pin(cursor, pin.server, pin.tool) for pin, _, _ in seen]
            current = [now for now in stored if now]
            if [now.latest_version for now in current] != [pin.latest_version for pin, _, _ in seen]:
                return False
            for now, (_, name, label) in zip(current, seen, strict=True):
                if now.waits:  # or else another admin was first
                    accepted = Sighting(name, now.latest_version, now.latest or now.pinned)
                    _put(cursor, first_pin(now.server, now.tool, accepted, is_new=False))
                    replaced = None if now.is_new else now.pinned_version
                    facts = {"source": label, "tool": name, "replaces": replaced, "version": accepted.version}
                    chain.append_event(cursor, "tool_accepted", user=by, **facts)
            return True

        return await self._database.write(work)


def _names(cursor: Cursor, server: str) -> set[str]:
    return {name for (name,) in cursor.all(_NAMES, server_id=server)}


def _pin(cursor: Cursor, server: str, tool: str) -> Pin | None:
    row = cursor.first(_ONE, server_id=server, name=tool)
    return Pin(*row) if row else None


def _put(cursor: Cursor, pin: Pin) -> None:
    cursor.put(_ADD, asdict(pin))
    cursor.run(_REVISE, server_id=pin.server)


def _room(cursor: Cursor, server: str, wanted: int) -> int:
    """How many more pins the server may have. Tools that came and went unaccepted make way."""
    room: int = MAX_PINS - cursor.first(_COUNT, server_id=server)[0]
    return room if room >= wanted else room + cursor.change(_DELETE_PASSING, server_id=server)


def _after(before: Pin, seen: Sighting) -> Pin:
    pin = before
    if pin.waits and pin.shown_version is None:
        pin = replace(pin, shown_version="")
    latest = None if seen.version == pin.pinned_version else seen.definition
    return replace(pin, latest_version=seen.version, latest=latest, changed_at=time.time())


def _change(before: Pin | None, after: Pin) -> str:
    if after.latest_version == GONE:
        return "removed"
    was_listed = before is not None and before.latest_version != GONE
    if after.is_new:
        return "changed" if was_listed else "added"
    if after.waits:
        return "changed"
    return "reverted" if was_listed else "returned"
