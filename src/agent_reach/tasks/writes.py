"""What a task's steps have changed, and what has become of each change. The rules of `tasks/flow.py` hold here too."""

from dataclasses import dataclass
from typing import Any, Literal

from agent_reach.core.task import Effect

#: `absent`: it changed nothing. `shared`: it is the same call as an earlier step's, and ends as that one does.
Fate = Literal["stands", "absent", "shared", "compensated", "undone_by_hand", "kept"]
_OPEN = ("stands", "absent", "shared")
_UNDONE = ("compensated", "undone_by_hand")


@dataclass(slots=True, eq=False)
class Write:
    """A step's call that took effect, or that a person has resolved and may yet correct."""

    #: The entry of `Progress.steps` that shows it.
    shown: dict[str, Any]
    key: str
    #: The flow holds the same dict, so later steps see a correction.
    outcome: dict[str, Any]
    fate: Fate
    #: The task cannot complete without it.
    is_needed: bool = False
    #: For a nested workflow's write: the ids of each task and step that it lies in, outermost first.
    within: tuple[tuple[str, str], ...] = ()
    #: Its compensation's latest `{status, action_id}`.
    compensation: dict[str, Any] | None = None
    tries: int = 0
    corrections: int = 0

    @property
    def action_id(self) -> str:
        return str(self.outcome["action_id"])

    @property
    def may_be_undone(self) -> bool:
        return self.compensation is not None and self.compensation["status"] in ("ok", "unknown")

    @property
    def step(self) -> str:
        return "/".join([self.shown["id"], *(step for _, step in self.within)])


class Writes:
    """One task's writes, oldest first."""

    def __init__(self) -> None:
        self._all: list[Write] = []

    def add(self, shown: dict[str, Any], key: str, outcome: dict[str, Any], *, is_needed: bool) -> None:
        """Takes note of a call that has ended, if it has changed anything or could be found to have."""
        if (nested := outcome.get("nested")) is not None:
            for place, each in enumerate(nested):
                within = ((outcome["task_id"], each["step"]), *map(tuple, each["within"]))
                self._all.append(Write(shown, f"{key}/{place}", each["outcome"], each["fate"], within=within))
        elif (fate := _fate_of(outcome)) != "absent" or _is_resolved(outcome):
            self._all.append(Write(shown, key, outcome, fate, is_needed and outcome["status"] == "ok"))

    def correct(self, outcome: dict[str, Any]) -> None:
        for write in self._all:
            if write.action_id == outcome["action_id"] and write.fate in _OPEN:
                write.outcome.update(outcome)
                write.fate = _fate_of(outcome)
                write.corrections += 1
                if write.shown["action_id"] == write.action_id:
                    write.shown["status"] = outcome["status"]

    def correctable(self, *, is_undoing: bool) -> dict[str, str]:
        """A nested workflow has given its output for good, so a correction within it could change only the undoing."""
        own = (each for each in self._all if each.fate in _OPEN and (is_undoing or not each.within))
        return {each.action_id: each.step for each in own if _is_resolved(each.outcome) and not each.may_be_undone}

    def first_disproved(self) -> Write | None:
        """A call that the task went on from, and that has since been found not to have happened."""
        return next((each for each in self._all if each.is_needed and each.outcome["status"] != "ok"), None)

    def newest_standing(self) -> Write | None:
        return next((each for each in reversed(self._all) if each.fate == "stands"), None)

    def standing_steps(self) -> list[str]:
        return list(dict.fromkeys(each.shown["id"] for each in self._all if each.fate == "stands"))

    def twin_of(self, write: Write) -> Write | None:
        """Another step's entry for the same call, which is undone in this one's place."""
        twins = (each for each in self._all if each.action_id == write.action_id and each is not write)
        return next((each for each in twins if each.fate != "shared"), None)

    def end(self, write: Write, fate: Fate) -> None:
        """A step shows as undone once all of its writes are."""
        ended = [write, *(each for each in self._all if each.action_id == write.action_id and each.fate == "shared")]
        for each in ended:
            each.fate = fate
        for each in ended:
            if status := _status_of([other for other in self._all if other.shown is each.shown]):
                each.shown["status"] = status

    def nested_states(self, write: Write) -> list[dict[str, Any]]:
        """For each nested task around the write: its step's status if that is now undone, and the task's effect."""
        states = []
        for depth, (task_id, step) in enumerate(write.within):
            own = [each for each in self._all if each.within[depth:] and each.within[depth][0] == task_id]
            status = _status_of([each for each in own if each.within[depth][1] == step])
            states.append({"task_id": task_id, "step": step, "status": status, "effect": _effect_of(own)})
        return states

    def handed_on(self) -> list[dict[str, Any]]:
        """What a task that has this one as a step needs, to undo it. `add` reads it."""
        kept = ("action_id", "status", "undo", "approved", "settled_by_hand", "resolved")
        return [
            {
                "step": each.shown["id"],
                "within": each.within,
                "fate": each.fate,
                "outcome": {key: each.outcome.get(key) for key in kept},
            }
            for each in self._all
        ]

    def effect(self) -> Effect:
        return _effect_of(self._all)

    def kept_steps(self) -> list[str]:
        return list(dict.fromkeys(each.step for each in self._all if each.fate == "kept"))


def _fate_of(outcome: dict[str, Any]) -> Fate:
    """A write that failed half way has no compensation to run."""
    if outcome["status"] == "ok":
        return "stands" if outcome["wrote"] else "absent"
    return "kept" if outcome.get("partly") else "absent"


def _is_resolved(outcome: dict[str, Any]) -> bool:
    return bool(outcome.get("resolved") or outcome.get("settled_by_hand"))


def _status_of(writes: list[Write]) -> str | None:
    if _effect_of(writes) != "undone":
        return None
    return "undone_by_hand" if any(each.fate == "undone_by_hand" for each in writes) else "compensated"


def _effect_of(writes: list[Write]) -> Effect:
    fates = {each.fate for each in writes} - {"absent"}
    return "none" if not fates else "undone" if fates.issubset(_UNDONE) else "kept"
