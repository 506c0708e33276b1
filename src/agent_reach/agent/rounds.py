"""Keeps a history in step with the calls that the model makes."""

import math
import os
import re
from contextlib import suppress
from typing import Any

from agent_reach.agent import context_window, identifiers, secret_values
from agent_reach.agent.history import ChatMessage, ChatStep, History
from agent_reach.agent.models.base import ModelAnswer
from agent_reach.config.model import ModelSettings
from agent_reach.core.action import Action
from agent_reach.core.caller import Caller
from agent_reach.core.errors import NotFound
from agent_reach.core.jsontext import decode, dumps, fingerprint, plain
from agent_reach.core.messages import Translator
from agent_reach.core.names import portable
from agent_reach.pipeline import disclosure, waiting
from agent_reach.pipeline.runtime import Runtime
from agent_reach.services.dispatch import Turn
from agent_reach.services.records import CallRecords

MAX_OPEN = 256
MAX_USED = 50
#: For a call that was approved a moment ago and is being sent.
RUNNING_WAIT_S = 10
#: Some servers put a signature in the id.
_USABLE_ID = re.compile(r"[!-~]+")


def change_model(history: History, settings: ModelSettings, say: Translator) -> None:
    """Another model would refuse what one sent with its turns."""
    model = fingerprint(settings.protocol, settings.base_url, settings.name)
    if history.model not in ("", model):
        history.messages = context_window.all_retold(history.messages, say)
    history.model = model


def begin(runtime: Runtime, history: History, answer: ModelAnswer) -> list[ChatStep]:
    """Adds a round. Until they are answered, its steps say that they were interrupted."""
    taken = {step.id for step in history.steps}
    steps = []
    scrub = runtime.secrets.scrub
    for at, call in enumerate(answer.calls):
        # Some servers give no ids, or the same ones on every turn.
        is_usable = call.id and call.id not in taken and _USABLE_ID.fullmatch(call.id)
        call_id = call.id if call.id and is_usable else _new_id()
        taken.add(call_id)
        name = portable(scrub(call.name))
        args = scrub(_as_object(call.args))
        carried = answer.carried_by_call.get(at, {})
        steps.append(ChatStep(call_id, name, args, runtime.snapshot.say("agent_interrupted"), carried=carried))
    history.messages.append(ChatMessage("model", scrub(answer.text.strip()), steps, answer.carried))
    history.calls_since_note += len(steps)
    return steps


def record_result(history: History, step: ChatStep, action: Action) -> None:
    step.set_result(action)
    _track(history, action, step.args)
    names = [] if action.tool.startswith("reach_") else [action.tool]
    if action.tool == "reach_search" and isinstance(action.output, dict):
        names = [tool["name"] for tool in action.output["tools"]]
    history.used = list(dict.fromkeys(names + history.used))[:MAX_USED]


async def catch_up(runtime: Runtime, turn: Turn, history: History) -> None:
    """Tells the model the outcome of the calls that were still open when it last saw them."""
    unread = history.messages[-1].steps if history.messages else []  # a result that the model has read stays as it is
    for action_id, seen in list(history.open.items()):
        action = await _current_action(runtime, turn.caller, action_id)
        if action is None:
            del history.open[action_id]
        elif _standing(action) != seen:
            for step in unread:
                if step.action_id == action_id:
                    step.set_result(action)
            _track(history, action, None)
            facts = {"tool": action.tool, "id": action_id, "status": action.status, "summary": dumps(action.summary)}
            history.messages.append(ChatMessage("gateway", runtime.snapshot.say("agent_update", **facts)))


async def _current_action(runtime: Runtime, caller: Caller, action_id: str) -> Action | None:
    try:
        action = await CallRecords(runtime).stored(caller, action_id)
    except NotFound:
        return None
    action = await waiting.caught_up(runtime, action)
    action = await waiting.wait_while(runtime, action, ("running",), RUNNING_WAIT_S, give_up_on_stop=True)
    return await disclosure.with_secrets(runtime, caller, action)


async def recover(runtime: Runtime, turn: Turn, history: History) -> None:
    """After a crash during a round, fills in its results from the call records. Ambiguous matches are left out."""
    if history.sending is None:
        return
    trace_id, began = history.sending
    recorded = (await runtime.records.trace_calls(turn.caller, [], trace_id, "", math.inf)).values
    owner_key = turn.caller.user_name, turn.caller.agent_name, turn.caller.client, turn.session
    own_calls = [
        a
        for a in recorded
        if (a.user, a.agent, a.client, a.session) == owner_key and a.created_at >= began and not a.reference
    ]
    steps = history.messages[-1].steps
    for name in {step.name for step in steps}:
        asked = [s for s in steps if s.name == name]
        made = [a for a in own_calls if portable(a.tool) == name]
        if len(asked) == len(made):
            for step, action in zip(asked, made, strict=True):
                record_result(history, step, action)
    history.sending = None


def _track(history: History, action: Action, args: Any) -> None:
    history.given = identifiers.remember(history.given, identifiers.given_by(action, args))
    secret_values.remember(history, action.revealed)
    if history.answered and action.may_have_written:
        history.answered.writes = [*dict.fromkeys([*history.answered.writes, action.action_id])][-MAX_OPEN:]
    history.open.pop(action.action_id, None)
    if action.is_open:
        history.open = dict([*history.open.items(), (action.action_id, _standing(action))][-MAX_OPEN:])


def _standing(action: Action) -> str:
    """Its status, and a mark for each note that people have left on it."""
    return action.status + "+" * sum(bool(mark.get("note")) for mark in action.timeline)


def _new_id() -> str:
    """The strictest servers want nine letters and digits."""
    return os.urandom(5).hex()[:9]


def _as_object(args: Any) -> dict[str, Any]:
    """The arguments as a dict, since servers refuse a history in which they are anything else."""
    if isinstance(args, str):
        with suppress(ValueError):
            args = plain(decode(args))
    return args if isinstance(args, dict) else {}
