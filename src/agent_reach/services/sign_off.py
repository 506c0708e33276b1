"""What approving a call and resolving one have in common: only a person does it, and it is signed and audited."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agent_reach.core.action import Action, timestamp
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import Forbidden
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.records import CallRecords


async def find(runtime: Runtime, person: Caller, action_id: str) -> Action:
    """The call, once this process knows of every sign-in so far. Its caller is checked against the latest."""
    if person.is_program:
        raise Forbidden(runtime.snapshot.say("agent_decides" if person.client is None else "access_token_decides"))
    await runtime.snapshot.directory.people.sync()
    return await CallRecords(runtime).stored(person, action_id)


def name_of(caller: Caller) -> str:
    """An agent signs with its own name, since the user whom it names may know nothing of it."""
    return caller.agent_name or caller.user_name or "owner"


def sign(context: CallContext, stage: str, by: str, ok: bool, note: str | None, **facts: Any) -> None:
    """Records a `decision` or a `resolution` on the action and in its timeline.

    Call it before the summary is made, which then has the note. `facts` go in both places.
    """
    action = context.action
    action.timeline = action.marks  # an earlier answer's note may be only in the field that this one replaces
    note = note and context.secrets.text(note)
    verdict = "approve" if stage == "decision" else "applied"
    setattr(action, stage, {"by": by, verdict: ok, "note": note, "at": timestamp(time.time()), **facts})
    action.mark(stage, ok, by=by, note=note, **facts)


@contextmanager
def auditing_refusal(runtime: Runtime, person: Caller, action_id: str) -> Iterator[None]:
    """Puts an attempt that raises Forbidden in the audit chain."""
    check_label("action_id", action_id)
    try:
        yield
    except Forbidden as error:
        runtime.journal.note_audit(
            "decision_refused", person, action_id=runtime.secrets.text(action_id), why=str(error)
        )
        raise
