"""The agent loop at the terminal."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsAgent, AsJson, AsUser, ConfigPath, with_gateway
from agent_reach.cli.printing import show, show_call, show_json
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.core.terminal import harmless

if TYPE_CHECKING:
    from agent_reach.agent.outcome import Chat
    from agent_reach.app.gateway import Gateway
    from agent_reach.core.action import Action
    from agent_reach.core.caller import Caller

commands = typer.Typer()
STEP_WAIT_S = 300
_ANSWERS = {"y": True, "yes": True, "是": True, "n": False, "no": False, "否": False}


@commands.command()
def chat(
    message: Annotated[str | None, typer.Argument(help="Answer this one message, then exit.")] = None,
    session: Annotated[str | None, typer.Option(help="Go on with this session. Default: a new one.")] = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Talk to the configured model, which uses the tools. You are asked about calls that wait for you."""
    from agent_reach.core.ids import new_id

    async def talk(gateway: "Gateway", caller: "Caller") -> bool:
        model = gateway.agent.model
        terminal = _Terminal(gateway, caller, session or new_id("chat"), as_json)
        if message is not None:
            return await terminal.answer(message)
        typer.echo(f"Talking to {model.settings.name} in session {terminal.session}. Ctrl-D ends it.", err=True)
        return await terminal.converse()

    raise typer.Exit(0 if with_gateway(config, user, agent, talk) else 1)


class _Terminal:
    """One chat session at the terminal. It prints replies, and asks the user about calls that wait for them."""

    def __init__(self, gateway: "Gateway", caller: "Caller", session: str, as_json: bool) -> None:
        self._gateway = gateway
        self._caller = caller
        self.session = session
        self._as_json = as_json

    async def converse(self) -> bool:
        went_well = True
        while (line := await _read("> ")) not in (None, "exit", "quit"):
            try:
                went_well = await self.answer(line) if line else went_well
            except BadRequest as error:
                show(f"error: {error}")
                went_well = False
        return went_well

    async def answer(self, message: str) -> bool:
        """Goes on by itself once every waiting call is decided. False if the model failed or ran out of steps."""
        while True:
            outcome = await (self._as_one_document(message) if self._as_json else self._as_it_comes(message))
            if outcome.status != "pending" or self._as_json:
                return outcome.status in ("done", "pending")
            waiting = {action.action_id: action for action in outcome.calls if action.status == "pending"}
            if not all([await self._decide_all_of(action) for action in waiting.values()]):
                show(f"Once it is decided, go on with --session {self.session}")
                return True
            message = self._gateway.snapshot.say("agent_go_on")

    async def _decide_all_of(self, action: "Action") -> bool:
        """A script or a workflow waits for one step after another, and each is asked about."""
        from agent_reach.pipeline.waiting import wait_until

        if action.waits_on is None:
            return await self._decide(action)
        while action.status == "pending" and (step_id := action.waits_on):
            if not await self._decide_all_of(await self._gateway.call_records.get(self._caller, step_id)):
                return False
            action = await wait_until(
                self._gateway.runtime, action, partial(_is_past, step_id), STEP_WAIT_S, give_up_on_stop=True
            )
        return True

    async def _decide(self, action: "Action") -> bool:
        """The person at the terminal is the user, or else the owner. An agent alone decides nothing."""
        from agent_reach.auth.rights import may_approve
        from agent_reach.core.caller import Caller, ExternalUser

        person = Caller(self._caller.user)
        is_present = self._caller.is_owner or not isinstance(person.user, ExternalUser | None)
        if not (is_present and may_approve(person, action, self._gateway.call_records.approver_roles(action))):
            show(f"An approver decides this: agent-reach approve {action.action_id}")
            return False
        [action] = await self._gateway.call_records.with_earlier_writes(person, [action])
        show_call(action.details(), in_full=True)
        while (said := await _read("Go ahead? [y/n, or Enter to leave it waiting] ")) and said.lower() not in _ANSWERS:
            pass
        if not said:
            return False
        try:
            decided = await self._gateway.approvals.decide(person, action.action_id, _ANSWERS[said.lower()])
        except (Conflict, Forbidden) as error:
            show(str(error))
            return isinstance(error, Conflict)
        show_call(decided.details())
        return decided.status != "pending"

    async def _as_one_document(self, message: str) -> "Chat":
        outcome = await self._gateway.agent.chat(self._caller, message, session=self.session, wait=True)
        show_json(outcome.envelope())
        return outcome

    async def _as_it_comes(self, message: str) -> "Chat":
        from agent_reach.services.dispatch import Turn

        is_within_a_line = False
        async for name, data in self._gateway.agent.stream(Turn(self._caller, self.session), message, wait=True):
            if name == "text":
                typer.echo(harmless(data), nl=False)
            elif is_within_a_line:
                show()
            if name == "call":
                show(f"  {data.status}  {data.tool}  {data.action_id}")
            is_within_a_line = name == "text"
        outcome: Chat = data
        if outcome.status != "done":
            show(outcome.reply)
        for warning in outcome.warnings:
            show(self._gateway.snapshot.say("chat_warning", warning=warning))
        return outcome


def _is_past(step_id: str, action: "Action") -> bool:
    return action.status != "running" and (action.status, action.waits_on) != ("pending", step_id)


async def _read(prompt: str) -> str | None:
    """A line, or None at the end of input. The thread is a daemon, so that Ctrl-C need not wait for a line."""
    import asyncio
    from concurrent.futures import Future
    from threading import Thread

    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(sys.stdin.readline())
        except (OSError, ValueError) as error:
            line.set_exception(BadRequest(f"cannot read the input: {error}"))

    typer.echo(prompt, nl=False, err=True)
    Thread(target=read, daemon=True).start()
    text = await asyncio.wrap_future(line)
    return text.strip() if text else None
