"""How far one audit record can be believed, by its seal."""

from typing import Literal

from agent_reach.store.audit.queries import FIRST_FROM
from agent_reach.store.audit_key import Purpose, is_of_local_key
from agent_reach.store.cursor import Cursor
from agent_reach.store.vouching import Vouch, stored_vouch

#: `unchecked` was written by a node that shares no key with this one, in a cluster that was given none.
Standing = Literal["valid", "unchecked", "foreign", "forged"]


class Trust:
    """Judges records by this process's key, and by what has been vouched for."""

    def __init__(self, cursor: Cursor, is_remote: bool) -> None:
        self._key = cursor.audit_key
        self._may_lack_keys = not self._key.is_shared and (is_remote or not self._key.ids)
        self._is_remote = is_remote
        #: Set if the chain no longer holds the record that was vouched for.
        self.lost_seq: int | None = None
        self.vouch: Vouch | None = None
        self._vouched: Standing = "foreign"
        stored = stored_vouch(cursor)
        if stored is None:
            return
        self._vouched = self.of(b"vouch", stored.text, stored.seal)
        if self._vouched in ("valid", "unchecked"):
            self._follow(cursor, stored.load())

    def of(self, purpose: Purpose, text: str, seal: str | None) -> Standing:
        if not seal and self.vouch and self.vouch.is_upgrading:
            return self._vouched
        verdict = self._key.check(purpose, text, seal)
        is_local = is_of_local_key(seal) and (self._is_remote or str(seal).startswith(":"))
        return "unchecked" if verdict == "foreign" and self._may_lack_keys and is_local else verdict

    def of_record(self, seq: int, record_hash: str, seal: str | None) -> Standing:
        standing = self.of(b"link", record_hash, seal)
        return self._vouched if self.vouches_for(seq) and standing in ("foreign", "unchecked") else standing

    def vouches_for(self, seq: int) -> bool:
        return self.vouch is not None and seq <= self.vouch.seq

    def _follow(self, cursor: Cursor, vouch: Vouch) -> None:
        """A later record may stand in its place, once retention has pruned it."""
        seq, record_hash = cursor.first(FIRST_FROM, seq=vouch.seq) or (0, "")
        if vouch.seq and seq <= vouch.seq and record_hash != vouch.hash:
            self.lost_seq = vouch.seq
        elif seq == vouch.seq or vouch.is_upgrading:
            self.vouch = vouch
