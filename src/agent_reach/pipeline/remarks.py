"""Puts what people wrote with their answers at the start of a call's summary, since a model reads nothing else.

`run.conclude`, `outcome.end` and `CallContext.compose` each do so, for every answer that the action has by then.
"""

from collections.abc import Iterable

from agent_reach.core.action import ANSWER_STAGES, Action
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, inline

#: The timeline's stage for a note on one of the steps of a workflow's or a script's call.
STEP_NOTE = "step_note"
#: What the notes leave of a summary, at least, for what happened and what to do next.
RESERVED_CHARS = 300


def remarks(action: Action, say: Translator) -> list[str]:
    """A sentence for each person's note, oldest first. A rejection's note is in its outcome's own sentence."""
    sentences = []
    for mark in action.marks:
        if mark.get("note") and (mark["ok"] or mark["stage"] != "decision"):
            kind = "correction" if mark.get("corrects") else mark["stage"]
            sentences.append(say(f"remark_{kind}", by=mark["by"], note=inline(mark["note"]), tool=mark.get("tool")))
    return list(dict.fromkeys(sentences))  # a yes may have to be given twice


def opening(action: Action, say: Translator, limit: int) -> str:
    """The lines with which a summary of at most `limit` characters begins. The longest notes give way first."""
    if not (action.escalated or action.task_id):  # nobody was asked
        return ""
    sentences = remarks(action, say)
    room = limit - min(limit // 2, RESERVED_CHARS)
    share = room
    for done, length in enumerate(sorted(len(each) + 1 for each in sentences)):
        share = room // (len(sentences) - done)
        if length > share:
            break
        room -= length
    return "".join(f"{cut(each, share - 1)}\n" for each in sentences if share > 1)


def adopt_notes(action: Action, steps: Iterable[Action]) -> None:
    """Copies the notes on a task's steps to the call that started it, which is the only one that its agent knows."""
    known = {(mark["step"], mark["at"]) for mark in action.timeline if mark["stage"] == STEP_NOTE}
    for step in steps:
        for mark in step.marks:
            if mark.get("note") and mark["stage"] in (*ANSWER_STAGES, STEP_NOTE):
                source = {"step": step.action_id, "tool": step.tool, "at": mark["ts"]}
                source = {key: mark.get(key, value) for key, value in source.items()}  # a nested workflow's step
                if (source["step"], source["at"]) not in known:
                    action.mark(STEP_NOTE, by=mark["by"], note=mark["note"], **source)
