"""Undoes a task's writes, newest first. The rules of `tasks/flow.py` hold here too."""

from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.task import Pause
from agent_reach.tasks.turns import Turns
from agent_reach.tasks.writes import Fate, Write, Writes

UNDO_PAUSES_S = (1, 3)


class Undoing:
    """Runs each write's compensation, and asks a person about those that cannot be undone."""

    def __init__(self, turns: Turns, writes: Writes, say: Translator, cause: str) -> None:
        self._turns = turns
        self._writes = writes
        self._say = say
        self._cause = cause

    async def run(self) -> None:
        while write := self._writes.newest_standing():
            twin = self._writes.twin_of(write) if self._turns.revision >= 2 else None
            if twin:
                self._writes.end(write, "shared" if twin.fate == "stands" else twin.fate)
            elif fate := await self._undo(write):
                self._writes.end(write, fate)
            if write.within and write.fate in ("compensated", "undone_by_hand"):
                call = write.compensation if write.fate == "compensated" else None
                await self._turns.do("show_undone", states=self._writes.nested_states(write), call=call)

    async def _undo(self, write: Write) -> Fate | None:
        """None if its result was corrected meanwhile, so that it is to be looked at afresh."""
        if write.outcome["undo"] is None:
            return await self._leave_to_a_person(write)
        undo = dict(write.outcome["undo"])
        corrections = write.corrections
        previous_status = None
        while write.corrections == corrections:
            tries = write.tries
            write.tries += 1
            after = write.compensation and write.compensation["action_id"]
            call: dict[str, Any] = {"status": "running", "action_id": None}
            write.compensation = call
            write.shown["compensation"] = call
            outcome = await self._turns.do("undo", key=write.key, tries=tries, after=after, **undo)
            outcome = await self._turns.until_decided(outcome, call, withdraw=False)
            undo["needs_approver"] &= not outcome.get("approved")
            if outcome["status"] == "unknown" and outcome["repeatable"]:
                undo.setdefault("repeats", outcome["action_id"])
            if outcome["status"] == "unknown" and not outcome["repeatable"]:
                outcome, how = await self._turns.until_resolved(outcome, call, Pause(kind="undo", step=write.step))
                if outcome["status"] != "ok" and how == "skip":
                    return _skipped(write)
                if outcome["status"] != "ok":
                    undo.pop("repeats", None)
                    continue  # someone has found that it did not happen, and has resumed the task
            if outcome["status"] == "ok":
                return "compensated"
            if outcome["status"] == previous_status == "unknown_tool":  # it is still missing, so there is none to run
                return await self._leave_to_a_person(write)
            previous_status = outcome["status"]
            is_declined = outcome.get("settled_by_hand") and self._turns.revision >= 3
            may_pass = (outcome["retryable"] and not is_declined) or outcome["status"] == "unknown"
            if may_pass and tries % 3 < len(UNDO_PAUSES_S):
                await self._turns.wait(max(UNDO_PAUSES_S[tries % 3], outcome.get("retry_after") or 0))
                continue
            pause = Pause(kind="undo", step=write.step, action_id=outcome["action_id"])
            reason = self._say("undo_failed", step=write.step, why=outcome["summary"])
            if await self._ask(write, pause, reason) == "skip":
                return _skipped(write)
        return None

    async def _leave_to_a_person(self, write: Write) -> Fate | None:
        corrections = write.corrections
        reason = self._say("no_undo", step=write.step, why=self._cause)
        how = await self._ask(write, Pause(kind="by_hand", step=write.step), reason)
        if how == "skip":
            return _skipped(write)
        return "kept" if write.corrections == corrections or _is_still_by_hand(write) else None

    async def _ask(self, write: Write, pause: Pause, reason: str) -> str:
        corrections = write.corrections

        def describe() -> tuple[Pause, str]:
            if write.corrections == corrections or _is_still_by_hand(write):
                return pause, reason
            if write.fate == "stands":
                return Pause(kind="undo", step=write.step), self._say("undo_corrected", step=write.step)
            return Pause(kind="nothing", step=write.step), self._say("undo_needless", step=write.step)

        return await self._turns.until_resumed(describe)


def _skipped(write: Write) -> Fate | None:
    """A write that has been found not to have happened was not undone."""
    return "undone_by_hand" if write.fate == "stands" else None


def _is_still_by_hand(write: Write) -> bool:
    return write.fate == "stands" and write.outcome["undo"] is None
