"""Each process that sends writes holds a lease, so that others can tell its calls from a dead process's."""

import os
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from agent_reach.core.ids import new_id
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.tables import leases

LEASE_S = 20.0
RENEW_S = LEASE_S / 4
#: A write may be sent this soon after its lease was last known to be good, and no later.
TRUST_S = LEASE_S / 2

_EXTEND = leases.update().where(leases.c.id == param("lease")).values(expires_at=param("until"))
_TAKE = insert_into(leases)
_DROP = leases.delete().where(leases.c.id == param("lease"))
_ALL = select(leases)


def _machine() -> str | None:
    """An id of this boot and PID namespace. Processes with the same one can check each other's process ids."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + str(Path("/proc/self/ns/pid").readlink())
    return None


class Lease:
    """This process's claim to be alive, which it renews in the store while it sends writes."""

    def __init__(self) -> None:
        self.id = new_id("lease")
        #: When the last committed renewal began; 0 until this process has sent something.
        self.renewed_at = 0.0
        self._machine = _machine()

    def is_due(self, now: float) -> bool:
        return now - self.renewed_at > RENEW_S

    def renew(self, cursor: Cursor) -> None:
        until = time.time() + LEASE_S
        if not cursor.run(_EXTEND, lease=self.id, until=until):
            cursor.run(_TAKE, id=self.id, machine=self._machine, pid=os.getpid(), expires_at=until)

    def release(self, cursor: Cursor) -> None:
        cursor.run(_DROP, lease=self.id)

    def living(self, cursor: Cursor) -> set[str]:
        """The leases of processes that may still be sending, this one among them."""
        now = time.time()
        return {self.id} | {
            lease
            for lease, machine, pid, expires_at in cursor.all(_ALL)
            if expires_at > now and not self._has_exited(machine, pid)
        }

    def lapsed(self, cursor: Cursor) -> set[str]:
        """The leases that have run out though their processes may be alive, stalled or cut off from the store."""
        now = time.time()
        return {
            lease
            for lease, machine, pid, expires_at in cursor.all(_ALL)
            if expires_at <= now and not self._has_exited(machine, pid)
        }

    def _has_exited(self, machine: str | None, pid: int) -> bool:
        """On the same machine, a crash is seen at once rather than when the lease runs out."""
        if machine is None or machine != self._machine:
            return False
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False
