"""Resource locks. One is held for as long as its process's lease, so a crash frees it."""

from sqlalchemy import select

from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.journal import Journal
from agent_reach.store.tables import locks

_NAMED = locks.c.name == param("name")
_HOLDER = select(locks.c.holder, locks.c.lease).where(_NAMED)
_TAKE = insert_into(locks)
_FREE = locks.delete().where(_NAMED, locks.c.holder == param("holder"))


def holder_of(cursor: Cursor, name: str) -> str | None:
    """Whoever took the lock last, whether or not their lease is still good."""
    held = cursor.first(_HOLDER, name=name)
    return held[0] if held else None


class Locks:
    """The `locks` table: named locks that hold across all the processes on one store."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    async def acquire(self, name: str, holder: str, parent: str | None) -> bool:
        """Also true when `parent` holds it, in which case releasing does nothing."""
        lease = self._journal.lease

        def work(cursor: Cursor) -> bool:
            held = cursor.first(_HOLDER, name=name)
            if held:
                current_holder, its_lease = held
                if its_lease in lease.living(cursor):
                    return current_holder in (holder, parent)
                cursor.run(_FREE, name=name, holder=current_holder)
            cursor.run(_TAKE, name=name, holder=holder, lease=lease.id)
            return True

        return await self._journal.write_leased(work, lease.id)

    async def release(self, name: str, holder: str) -> None:
        await self._journal.database.write(lambda cursor: cursor.run(_FREE, name=name, holder=holder))
