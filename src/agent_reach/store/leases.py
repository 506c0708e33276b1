"""Each process that sends writes holds a lease, so that others can tell its calls from a dead process's."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import select

from agent_reach.core.ids import new_id
from agent_reach.store.cursor import Cursor, insert_into, param
from agent_reach.store.tables import leases

#: Of a lease's id. A node of format 0007 is known by having another.
PREFIX = "node"
LEASE_S = 20.0
#: A write renews it first after this long. In the background that is done a little sooner, so that few have to.
RENEW_S = LEASE_S / 4
KEEP_S = RENEW_S / 2
#: A write may be sent this soon after its lease was last known to be good, and no later.
TRUST_S = LEASE_S / 2

_TAKE = insert_into(leases)
_DROP = leases.delete().where(leases.c.id == param("lease"))
ALL_LEASES = select(leases)


def _machine() -> str | None:
    """An id of this boot and PID namespace. Processes with the same one can check each other's process ids."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + str(Path("/proc/self/ns/pid").readlink())
    return None


class Lease:
    """This process's claim to be alive, which it renews in the store while it sends writes."""

    def __init__(self) -> None:
        self.id = new_id(PREFIX)
        #: When the last committed renewal began; 0 until this process has sent something.
        self.renewed_at = 0.0
        self._machine = _machine()

    @property
    def age_s(self) -> float:
        return time.time() - self.renewed_at

    def renew(self, cursor: Cursor) -> None:
        cursor.lock("lease", self.id)
        cursor.put(
            _TAKE, {"id": self.id, "machine": self._machine, "pid": os.getpid(), "expires_at": time.time() + LEASE_S}
        )

    def release(self, cursor: Cursor) -> None:
        cursor.run(_DROP, lease=self.id)

    def living(self, cursor: Cursor) -> set[str]:
        """The leases of processes that may still be sending, this one among them."""
        return {self.id} | self.living_among(cursor.all(ALL_LEASES))

    def living_among(self, rows: Iterable[Any]) -> set[str]:
        now = time.time()
        return {
            lease for lease, machine, pid, expires_at in rows if expires_at > now and not self._has_exited(machine, pid)
        }

    def lapsed(self, cursor: Cursor) -> set[str]:
        """The leases that have run out though their processes may be alive, stalled or cut off from the store."""
        now = time.time()
        return {
            lease
            for lease, machine, pid, expires_at in cursor.all(ALL_LEASES)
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
