"""Resource locks. One is held for as long as its process's lease, so a crash frees it."""

from sqlalchemy import exists, select

from agent_reach.store.cursor import Attempt, Cursor, insert_into, insert_unless, param
from agent_reach.store.journal import Journal
from agent_reach.store.tables import locks

_NAMED = locks.c.name == param("named")
_HOLDER = select(locks.c.holder, locks.c.lease).where(_NAMED)
_TAKE = insert_into(locks)
_TAKE_IF_FREE = insert_unless(locks, exists().where(_NAMED))
_FREE = locks.delete().where(_NAMED, locks.c.holder == param("holder"))


def holder_of(cursor: Cursor, name: str) -> str | None:
    """Whoever took the lock last, whether or not their lease is still good. `cursor.lock("lock", name)` keeps it so."""
    held = cursor.first(_HOLDER, named=name)
    return held[0] if held else None


class Locks:
    """The `locks` table: named locks that hold across all the processes on one store."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def acquire(self, name: str, holder: str, parent: str | None) -> bool:
        """Also true when `parent` holds it, in which case releasing does nothing."""
        journal = self._journal
        lease = journal.lease
        row = {"name": name, "holder": holder, "lease": lease.id}

        def take_if_free(cursor: Cursor) -> Attempt:
            cursor.lock("lock", name)
            return cursor.attempt(_TAKE_IF_FREE, {**row, "named": name}, (), None)

        def take_over(cursor: Cursor) -> bool:
            cursor.lock("lock", name)
            held = cursor.first(_HOLDER, named=name)
            if held and held[1] in lease.living(cursor):
                return held[0] in (holder, parent)
            cursor.put(_TAKE, row)
            return True

        return (await journal.write_leased(take_if_free)).succeeded or await journal.write_leased(take_over)

    async def release(self, name: str, holder: str) -> None:
        await self._journal.database.write(lambda cursor: cursor.run(_FREE, named=name, holder=holder))
