"""A script's side effects: running it to its next call, making that call, and waiting for its outcome."""

import re
from collections.abc import Sequence
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.core.action import SCRIPT_ORIGIN, Action
from agent_reach.core.caller import OWNER
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.jsontext import dumps, encode, fingerprint
from agent_reach.core.messages import Translator
from agent_reach.core.secret_names import MASK
from agent_reach.core.task import Script
from agent_reach.core.text import cut
from agent_reach.credentials.sealing import NoKey
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline.secret_arguments import conceal_for
from agent_reach.results.placeholders import has_placeholders
from agent_reach.tasks.active import TaskCancelled
from agent_reach.tasks.operations import GatewayStopping, OperationContext, Operations
from agent_reach.tasks.scripts import limits
from agent_reach.tasks.scripts.sandboxes import Sandboxes, can_run_scripts
from agent_reach.tasks.scripts.steps import Broke, CallAnswer, Finished, SandboxDied, ScriptStep, WantsCall
from agent_reach.tasks.turns import LONG_WAIT_S, MIN_WAIT_S, Outcome

#: How often a call is read whose changes do not nudge this task.
POLL_S = 1
MAX_TRIES = 3
MAX_FAILURE = 900
MAX_QUOTED_ARGS = 100
#: A placeholder that `json.dumps` or `repr` has spelled out. It no longer stands for its secret.
_SPELLED_OUT = re.compile(r"(?:\\udbff\\ud[c-f][0-9a-f]{2}|\\U0010f[cd][0-9a-f]{2})+")


class ScriptOperations(Operations):
    """The operations of a script's flow. As with the others, their names and outcomes must not change."""

    def __init__(self, context: OperationContext, sandboxes: Sandboxes) -> None:
        super().__init__(context)
        self._sandboxes = sandboxes

    async def advance(self, answers: Sequence[CallAnswer]) -> Outcome:
        """Gives the script's next `call`, its `result`, or its `failure`; or none of them if it was cancelled."""
        signals = await self.signals()
        if self._stored.cancelled:
            return signals
        self._share.give_up()  # sandboxes have turns of their own
        code, secrets = self._opened(answers)
        try:
            step = await self._next_step(code, answers)
        except TaskCancelled:
            return {**signals, "cancelled": True}
        if isinstance(step, WantsCall) and any(each.request == step.request for each in answers):  # it is polling
            await self._runtime.background.pause(MIN_WAIT_S)
        try:
            return {**signals, **self._without_secrets(step, secrets)}
        except NoKey:
            return {**signals, "failure": self._runtime.snapshot.say("no_key")}

    async def send(self, key: str, tool: str, args: Any) -> Outcome:
        """Makes one of the script's calls. The outcome's `status` is None if the task was cancelled first."""
        if self._stored.cancelled and not self._is_rerun:
            return {**await self.signals(), "status": None}
        encoded = encode(args)
        if b"\\\\" in encoded and _SPELLED_OUT.search(encoded.decode().replace("\\\\", "\\")):
            return await self._unsent("param_error", "not_sendable")
        if caller := await self._caller():
            origin = f"{self._spec.task_id}{SCRIPT_ORIGIN}"
            return await self._call(caller, tool, args, key, origin, script=self._script.code)
        return await self._unsent("denied", "why_gone")

    async def follow(self, action_id: str, status: str, waits_on: str | None) -> Outcome:
        """Waits until an open call changes, or the task is nudged.

        The call may be one that the script's own duplicates. That is somebody else's to withdraw, so a cancelled
        script only leaves it, as it leaves one that is `unknown`: the outcome then says `left`.
        """
        await self._sandboxes.release(self._spec.task_id)
        action = await self._records.stored(OWNER, action_id)
        is_own = action.step_of == self._spec.task_id
        if self._stored.cancelled:
            if not is_own or action.status == "unknown":
                return {**await self._outcome(action), "left": True}
            await self.look(action_id, withdraw=True)
            action = await self._records.stored(OWNER, action_id)
        self._share.give_up()
        pause_s = LONG_WAIT_S if is_own and (action.escalated or action.task_id) else POLL_S
        while (action.status, action.waits_on) == (status, waits_on) and not self._nudged.is_set():
            if not await self._runtime.background.pause(pause_s, self._nudged):
                raise GatewayStopping
            action = await self._records.stored(OWNER, action_id)
        return await self._outcome(action)

    async def end(self) -> Outcome:
        await self._sandboxes.release(self._spec.task_id)
        return await self.signals()

    async def _outcome(self, action: Action, blobs: dict[str, bytes] | None = None) -> Outcome:
        more = {
            "tool": action.tool,
            "args": cut(dumps(action.args), MAX_QUOTED_ARGS),
            "waits_on": action.waits_on,
            "writes": action.may_have_written,
            "listing": self._listing_of(action),
        }
        return {**await super()._outcome(action, blobs), **more, "undo": None, "nested": None}

    def _listing_of(self, action: Action) -> str:
        """The same for the calls that give pages of one list. If no argument is known to page, any might."""
        compiled = self._runtime.snapshot.registry.index.tool_of(action)
        known = compiled.shaper.paging if compiled else None
        paging = {path[0] for path in known.by_kind.values()} if known and known.can_turn else set()
        args = action.args if paging and isinstance(action.args, dict) else {}
        return fingerprint(action.tool, {name: value for name, value in args.items() if name not in paging})

    @property
    def _script(self) -> Script:
        assert self._spec.script
        return self._spec.script

    def _opened(self, answers: Sequence[CallAnswer]) -> tuple[str, Secrets]:
        """The whole code, and the secrets that it holds or has sent. Without the key, it waits for a node with one."""
        runtime = self._runtime
        sealed = [self._script.sealed, [each.secrets for each in answers if each.secrets]]
        try:
            (whole, sent), _ = runtime.placeholders.filled(sealed, withheld_too=False)
        except NoKey:
            raise StoreUnavailable(f"the task {self._spec.task_id} waits: {Translator()('other_key')}") from None
        code, known = whole or (self._script.code, [])
        return code, runtime.secrets.plus_all(texts_of([known, sent]))

    async def _next_step(self, code: str, answers: Sequence[CallAnswer]) -> ScriptStep:
        runtime = self._runtime
        if not runtime.snapshot.settings.scripts.enabled:
            return Broke("script_off")
        if not can_run_scripts():
            raise StoreUnavailable(f'the task {self._spec.task_id} waits for the extra "scripts", which is missing')
        if sum(len(each.output) for each in answers) > limits.MAX_OUTPUTS:
            return Broke("script_outputs", {"mib": limits.MAX_OUTPUTS >> 20})
        for _ in range(MAX_TRIES):
            try:
                step = await self._sandboxes.advance(self._task, self._script, code, answers)
            except SandboxDied as error:
                runtime.report("a script's sandbox died", error.__cause__ or error)
                if not await runtime.background.pause(0.5):  # Ctrl-C reaches the sandbox too
                    raise GatewayStopping from None
                continue
            is_over = isinstance(step, WantsCall) and len(answers) >= limits.MAX_CALLS
            return Broke("script_calls", {"calls": limits.MAX_CALLS}) if is_over else step
        return Broke("script_died")

    def _without_secrets(self, step: ScriptStep, secrets: Secrets) -> Outcome:
        """The step as the task's history may keep it. Raises NoKey."""
        snapshot = self._runtime.snapshot
        placeholders = self._runtime.placeholders

        def masked(text: str) -> str:
            return _SPELLED_OUT.sub(MASK, placeholders.shown(secrets.text(text), reveal=False))

        if isinstance(step, WantsCall):
            return {"call": self._sealed_call(step, secrets)}
        printed = cut(masked(step.printed).strip(), limits.MAX_PRINTED)
        if isinstance(step, Finished):
            return {"result": secrets.scrub(step.result), "printed": printed, "unawaited": step.unawaited}
        why = cut(masked(snapshot.say(step.why, **step.values)), MAX_FAILURE)
        failure = snapshot.say("script_at_line", line=step.line, why=why) if step.line else why
        return {"failure": failure, "printed": printed, "raised": step.why.startswith("script_raised")}

    def _sealed_call(self, call: WantsCall, secrets: Secrets) -> dict[str, Any]:
        runtime = self._runtime
        placeholders = runtime.placeholders
        found = []

        def seal(_: str, value: Any) -> Any:
            if has_placeholders(value) or value == MASK:
                return value
            found.append(value)
            return placeholders.of(value)

        args = conceal_for(runtime.snapshot.registry.index.find(call.tool), call.args, seal, runtime.snapshot)
        return {
            "tool": placeholders.shown(runtime.secrets.text(call.tool), reveal=False),
            "args": placeholders.within(args, secrets),
            "request": call.request,
            "secrets": placeholders.of(found) if found else None,
        }
