"""Puts each change of the configuration in the audit chain, also one that was made while no gateway ran."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from sqlalchemy import select

from agent_reach.core.jsontext import decode, dumps
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store import chain
from agent_reach.store.cursor import Cursor, insert_into
from agent_reach.store.tables import facts

_NAMED = facts.c.name == "configuration"
_LAST = select(facts.c.value).where(_NAMED)
_FORGET = facts.delete().where(_NAMED)
_KEEP = insert_into(facts)


async def audit_configuration(runtime: Runtime) -> None:
    """Its files are told by their hashes, since they may hold secrets."""
    snapshot = runtime.snapshot
    database = runtime.journal.database
    if snapshot.config.path is None:
        return
    files = await asyncio.to_thread(_hashes, {snapshot.config.path, *snapshot.builder.context.watched})
    tools = {
        compiled.tool.full_name for key in ("configuration", "workflows") for compiled in snapshot.registry.sources[key]
    }
    now = dumps({"files": files, "tools": sorted(tools)})

    def work(cursor: Cursor) -> None:
        last = cursor.first(_LAST)
        if last != (now,):
            before = set(decode(last[0])["tools"] if last else ())
            chain.append_event(
                cursor, "configuration", files=files, added=sorted(tools - before), removed=sorted(before - tools)
            )
            cursor.run(_FORGET)
            cursor.run(_KEEP, name="configuration", value=now)

    if await database.read(lambda cursor: cursor.first(_LAST)) != (now,):
        await database.write(work)


def _hashes(paths: set[Path]) -> list[str]:
    hashes = set()
    for path in paths:
        with suppress(OSError):
            files = [*path.rglob("*.py"), path / "config.yaml"] if path.is_dir() else [path]
            for file in filter(Path.is_file, files):
                name = file.relative_to(path.parent).as_posix().encode(errors="replace").decode()
                hashes.add(f"{sha256(file.read_bytes()).hexdigest()} {name}")
    return sorted(hashes)
