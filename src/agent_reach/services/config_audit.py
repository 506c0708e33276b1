"""Puts each change of the configuration in the audit chain, also one that was made while no gateway ran."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.config_changes import record_configuration


async def audit_configuration(runtime: Runtime) -> None:
    """Records the configuration if it has changed. Files are recorded as hashes, since they may hold secrets."""
    snapshot = runtime.snapshot
    database = runtime.journal.database
    if snapshot.config.path is None:
        return
    files = await asyncio.to_thread(_hashes, {snapshot.config.path, *snapshot.builder.context.watched})
    tools = {
        compiled.tool.full_name for key in ("configuration", "workflows") for compiled in snapshot.registry.sources[key]
    }
    await record_configuration(database, files, tools)


def _hashes(paths: set[Path]) -> list[str]:
    hashes = set()
    for path in paths:
        with suppress(OSError):
            files = [*path.rglob("*.py"), path / "config.yaml"] if path.is_dir() else [path]
            for file in filter(Path.is_file, files):
                name = file.relative_to(path.parent).as_posix().encode(errors="replace").decode()
                hashes.add(f"{sha256(file.read_bytes()).hexdigest()} {name}")
    return sorted(hashes)
