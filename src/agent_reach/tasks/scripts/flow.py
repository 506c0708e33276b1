"""The deterministic logic of a script's task. The rules of `tasks/flow.py` hold here too.

The script itself is not part of this logic. Each call that it asks for is recorded, so that after a restart the flow
is rebuilt from its history alone. The script is run again from the top only when it has something new to hear, and is
stopped if it then asks for other calls than it did.
"""

from typing import Any

from agent_reach.core.action import OPEN
from agent_reach.core.jsontext import encode
from agent_reach.core.messages import Translator
from agent_reach.core.task import TaskSpec
from agent_reach.core.text import cut, excerpt
from agent_reach.tasks.active import TaskCancelled, TaskFailed
from agent_reach.tasks.flow import cancel_reason, first_progress
from agent_reach.tasks.scripts.report import has_written
from agent_reach.tasks.scripts.steps import CallAnswer
from agent_reach.tasks.turns import Outcome, RunOperation, take_note

MAX_CAVEATS = 10
#: How much is quoted of what a script printed, and of the last output that it read before it failed.
MAX_QUOTED = 400


class ScriptFlow:
    """One run of a script: its calls, one at a time, and the waits for people between them. Nothing is undone."""

    def __init__(self, spec: TaskSpec, run_operation: RunOperation, say: Translator) -> None:
        self._run_operation = run_operation
        self._say = say
        self._progress = first_progress(spec)
        self._answers: list[CallAnswer] = []
        self._last: Outcome = {}
        self._last_output = ""
        #: The lists of which the last page that it read was not the last, each with its tool.
        self._unfinished: dict[str, str] = {}

    async def run(self) -> None:
        progress = self._progress
        progress.state = "dispatching"
        try:
            while "call" in (step := await self._do("advance", answers=tuple(self._answers))):
                await self._call(**step["call"])
            self._take_result(step)
            progress.state = "completed"
            if (await self._do("end"))["cancelled"]:
                raise TaskCancelled
        except (TaskFailed, TaskCancelled) as error:
            progress.state = "failed" if has_written(progress) else "compensated"
            progress.reason = str(error) or cancel_reason(self._last, self._say)
            progress.effect = "kept" if has_written(progress) else "none"
            progress.output = None
            progress.waits_on = None
            await self._do("end")

    async def _call(self, tool: str, args: Any, request: str, secrets: str | None) -> None:
        number = str(len(self._answers) + 1)
        state: dict[str, Any] = {"id": number, "tool": cut(tool, MAX_QUOTED), "status": "running", "action_id": None}
        self._progress.steps.append(state)
        outcome = await self._do("send", key=number, tool=tool, args=args)
        if outcome["status"] is None:
            self._progress.steps.pop()
            raise TaskCancelled
        state["tool"] = outcome.get("tool", tool)
        if outcome.get("writes"):
            state["args"] = outcome["args"]
        self._show(state, outcome)
        while outcome["status"] in OPEN and not outcome.get("left"):
            outcome = await self._do("follow", **{key: outcome[key] for key in ("action_id", "status", "waits_on")})
            self._show(state, outcome)
        if outcome["cancelled"]:
            raise TaskCancelled
        if outcome["status"] == "ok":
            self._answers.append(CallAnswer(request, encode(outcome["output"]), secrets=secrets))
            self._note_caveats(state["tool"], outcome)
        else:
            self._answers.append(
                CallAnswer(request, failure=f"{outcome['status']}: {outcome['summary']}", secrets=secrets)
            )
            self._last_output = ""

    def _show(self, state: dict[str, Any], outcome: Outcome) -> None:
        """A script goes on by itself once an `unknown` call is resolved, so its pause needs no resume."""
        progress = self._progress
        status = outcome["status"]
        action_id = outcome["action_id"]
        state.update(status=status, action_id=action_id, writes=outcome.get("writes", False))
        progress.waits_on = action_id if status in ("pending", "unknown") else None
        progress.state = "paused" if status == "unknown" else "dispatching"
        progress.reason = None
        if status == "unknown" and outcome["task_id"]:
            progress.reason = self._say("script_workflow_paused", tool=state["tool"], id=outcome["task_id"])
        elif status == "unknown":
            progress.reason = self._say("script_unknown", tool=state["tool"], id=action_id)

    def _note_caveats(self, tool: str, outcome: Outcome) -> None:
        summary = excerpt(outcome["summary"], MAX_QUOTED)
        self._last_output = self._say("script_last_output", tool=tool, id=outcome["action_id"], summary=summary)
        if outcome["partial"]:
            self._unfinished[outcome["listing"]] = tool
        else:
            self._unfinished.pop(outcome["listing"], None)
            self._warn(*(self._say("note", text=tool, note=each) for each in outcome["caveats"]))

    def _take_result(self, step: Outcome) -> None:
        progress = self._progress
        if step["cancelled"]:
            raise TaskCancelled
        printed = step.get("printed")
        if printed and step.get("result", "") is not None:
            progress.warnings.insert(0, self._say("script_printed", text=cut(printed, MAX_QUOTED)))
        if "failure" in step:
            progress.warnings += [self._last_output] if step.get("raised") and self._last_output else []
            raise TaskFailed(step["failure"])
        if step["unawaited"] and all(each.failure is None for each in self._answers):  # else `gather` may have stopped
            raise TaskFailed(self._say("script_unawaited", count=step["unawaited"]))
        if step["unawaited"]:
            progress.warnings.insert(0, self._say("script_unawaited", count=step["unawaited"]))
        progress.output = (printed or None) if step["result"] is None else step["result"]
        if unfinished := dict.fromkeys(self._unfinished.values()):
            progress.partial = not has_written(progress)  # or it would read as a call to write more
            progress.warnings.insert(0, self._say("script_partial", tools=self._say("comma").join(unfinished)))

    def _warn(self, *warnings: str) -> None:
        known = self._progress.warnings
        known += [each for each in warnings if each not in known][: max(MAX_CAVEATS - len(known), 0)]

    async def _do(self, operation: str, **details: Any) -> Outcome:
        self._last = await self._run_operation(self._progress, operation, details)
        take_note(self._progress, self._last)
        return self._last
