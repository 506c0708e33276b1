"""What a task's steps have changed, and what has become of each change. The rules of `tasks/flow.py` hold here too."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from agent_reach.core.task import Effect

#: `absent`: it changed nothing. `shared`: it is the same call as an earlier step's, and ends as that one does.
Fate = Literal["stands", "absent", "shared", "compensated", "undone_by_hand", "kept"]
_OPEN = ("stands", "absent", "shared")
_UNDONE = ("compensated", "undone_by_hand")
#: A step's id; a nested task's depth and id; or those and one of its steps.
Group = tuple[str | int, ...]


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

    @property
    def groups(self) -> list[Group]:
        """Its step, and each nested task and step that it lies in."""
        nested: list[Group] = [(depth, task_id, step) for depth, (task_id, step) in enumerate(self.within)]
        return [(self.shown["id"],), *nested, *(each[:2] for each in nested)]


class Writes:
    """One task's writes, oldest first. They are indexed, so that undoing one does not look at all the others."""

    def __init__(self) -> None:
        self._all: list[Write] = []
        self._by_call: defaultdict[str, list[Write]] = defaultdict(list)
        self._fates: defaultdict[Group, Counter[Fate]] = defaultdict(Counter)
        #: No write from this index on stands.
        self._standing_end = 0

    def add(self, shown: dict[str, Any], key: str, outcome: dict[str, Any], *, is_needed: bool) -> None:
        """Takes note of a call that has ended, if it has changed anything or could be found to have."""
        if (nested := outcome.get("nested")) is not None:
            for place, each in enumerate(nested):
                within = ((outcome["task_id"], each["step"]), *map(tuple, each["within"]))
                self._append(Write(shown, f"{key}/{place}", each["outcome"], each["fate"], within=within))
        elif (fate := _fate_of(outcome)) != "absent" or _is_resolved(outcome):
            self._append(Write(shown, key, outcome, fate, is_needed and outcome["status"] == "ok"))

    def correct(self, outcome: dict[str, Any]) -> None:
        self._standing_end = len(self._all)
        for write in self._by_call[outcome["action_id"]]:
            if write.fate in _OPEN:
                write.outcome.update(outcome)
                self._set_fate(write, _fate_of(outcome))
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
        while self._standing_end and self._all[self._standing_end - 1].fate != "stands":
            self._standing_end -= 1
        return self._all[self._standing_end - 1] if self._standing_end else None

    def standing_steps(self) -> list[str]:
        return list(dict.fromkeys(each.shown["id"] for each in self._all if each.fate == "stands"))

    def twin_of(self, write: Write) -> Write | None:
        """Another step's entry for the same call, which is undone in this one's place."""
        twins = (each for each in self._by_call[write.action_id] if each is not write)
        return next((each for each in twins if each.fate != "shared"), None)

    def end(self, write: Write, fate: Fate) -> None:
        """A step shows as undone once all of its writes are."""
        twins = [] if fate == "shared" else self._by_call[write.action_id]
        ended = [write, *(each for each in twins if each.fate == "shared")]
        for each in ended:
            self._set_fate(each, fate)
        for each in ended:
            if status := _status_of(self._fates_of(each.shown["id"])):
                each.shown["status"] = status

    def nested_states(self, write: Write) -> list[dict[str, Any]]:
        """For each nested task around the write: its step's status if that is now undone, and the task's effect."""
        states = []
        for depth, (task_id, step) in enumerate(write.within):
            status = _status_of(self._fates_of(depth, task_id, step))
            effect = _effect_of(self._fates_of(depth, task_id))
            states.append({"task_id": task_id, "step": step, "status": status, "effect": effect})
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
        return _effect_of(each.fate for each in self._all)

    def kept_steps(self) -> list[str]:
        return list(dict.fromkeys(each.step for each in self._all if each.fate == "kept"))

    def _append(self, write: Write) -> None:
        self._all.append(write)
        self._by_call[write.action_id].append(write)
        self._standing_end = len(self._all)
        for group in write.groups:
            self._fates[group][write.fate] += 1

    def _set_fate(self, write: Write, fate: Fate) -> None:
        for group in write.groups:
            self._fates[group][write.fate] -= 1
            self._fates[group][fate] += 1
        write.fate = fate

    def _fates_of(self, *group: str | int) -> set[Fate]:
        return {fate for fate, count in self._fates[group].items() if count}


def _fate_of(outcome: dict[str, Any]) -> Fate:
    """A write that failed half way has no compensation to run."""
    if outcome["status"] == "ok":
        return "stands" if outcome["wrote"] else "absent"
    return "kept" if outcome.get("partly") else "absent"


def _is_resolved(outcome: dict[str, Any]) -> bool:
    return bool(outcome.get("resolved") or outcome.get("settled_by_hand"))


def _status_of(fates: set[Fate]) -> str | None:
    if _effect_of(fates) != "undone":
        return None
    return "undone_by_hand" if "undone_by_hand" in fates else "compensated"


def _effect_of(all_fates: Iterable[Fate]) -> Effect:
    fates = set(all_fates) - {"absent"}
    return "none" if not fates else "undone" if fates.issubset(_UNDONE) else "kept"
