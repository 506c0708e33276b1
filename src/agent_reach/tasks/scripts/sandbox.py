"""Runs one script on pydantic-monty, in a process of its own, from one call to the next. Every method blocks."""

import re
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pydantic_monty as monty

from agent_reach.core.call import MAX_LABEL, UNSTORABLE
from agent_reach.core.jsontext import decode, fingerprint
from agent_reach.core.task import Script
from agent_reach.tasks.scripts import limits
from agent_reach.tasks.scripts.steps import Broke, CallAnswer, Finished, SandboxDied, ScriptStep, WantsCall
from agent_reach.tasks.scripts.values import TooMuch, as_json

#: Monty cannot subclass Exception. This class is one that nothing else in a script raises.
_CALL_FAILED: monty.ExcType = "binascii.Incomplete"
_PRELUDE = """
from binascii import Incomplete as CallFailed
_reach_unawaited = [0]

async def _reach_awaited(tool, args):
    _reach_unawaited[0] -= 1
    return _reach_send(tool, args)

def call(tool, args=None, **more):
    if more:
        raise TypeError("call(tool, args): give the tool's arguments as one dict")
    _reach_unawaited[0] += 1
    return _reach_awaited(tool, args)
"""
#: What Monty calls the code that is fed after the prelude.
_SCRIPT_FILE = "<python-input-1>"
#: How Monty refuses Python that it does not have.
_MAY_BE_UNSUPPORTED = re.compile(
    r"NotImplementedError|ModuleNotFoundError|ImportError|TypeError: (Monty|'list' object is not an iterator)"
    r"|AttributeError: (?!'NoneType')"
)
#: On a machine so busy that it gives a script its CPU no faster, the script is stopped.
_WALL_S = 120


class Sandbox:
    """A script that runs with no files, network or environment, under a fixed clock and seed."""

    def __init__(self, script: Script, code: str) -> None:
        self._script = script
        self._code = code
        self._resources = ExitStack()
        self._session: monty.MontySession | None = None
        #: The call at which it stands, and how many it has been given the answers to.
        self._stop: tuple[monty.FunctionSnapshot, WantsCall] | None = None
        self._answered = 0
        self._printed = ""
        #: The gateway's own CPU for reading the script's arguments, which Monty does not count.
        self._reading_s = 0.0

    def advance(self, answers: Sequence[CallAnswer]) -> ScriptStep:
        """Gives it those of these answers that it has not had, and runs it to its next call or its end."""
        try:
            step = self._stop[1] if self._stop else self._run(self._start())
            for answer in answers[self._answered :]:
                step = self._answer(step, answer)
                if isinstance(step, Broke):
                    break
        except monty.MontyCrashedError as error:
            if not error.timed_out:
                raise SandboxDied from error
            step = Broke("script_cpu", {"seconds": limits.CPU_S})
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
            step = self._explain(error)
        except monty.MontyError as error:
            step = Broke("script_raised", {"error": str(error)})
        return replace(step, printed=self._printed) if isinstance(step, Broke) else step

    def close(self) -> None:
        self._resources.close()

    def _start(self) -> monty.SyncSnapshot:
        script = self._script
        clock: Any = "cpu" if sys.platform == "linux" else "wall"
        policy: monty.OSPolicy = {
            "datetime": datetime.fromtimestamp(script.now, UTC),
            "timezone": script.timezone,
            "random_start": {"seed": script.seed},
            "sleep": "call_host",
        }
        try:
            pool = monty.Monty(min_processes=0, max_processes=1, request_timeout=_WALL_S, execution_clock=clock)
            checkout = self._resources.enter_context(pool).checkout(
                limits={"max_feed_duration_secs": limits.CPU_S, "max_memory": limits.MEMORY}, os_policy=policy
            )
            self._session = self._resources.enter_context(checkout)
            self._session.feed_run(_PRELUDE)
        except (OSError, RuntimeError, monty.MontyError) as error:
            raise SandboxDied from error
        return self._session.feed_start(self._code, print_callback=self._print)

    def _answer(self, step: ScriptStep, answer: CallAnswer) -> ScriptStep:
        if not (isinstance(step, WantsCall) and self._stop and step.request == answer.request):
            return step if isinstance(step, Broke) else Broke("script_diverged")
        self._answered += 1
        if answer.failure is not None:
            return self._run(self._stop[0].resume({"exc_type": _CALL_FAILED, "message": answer.failure}))
        return self._run(self._stop[0].resume({"return_value": decode(answer.output)}))

    def _run(self, snapshot: monty.SyncSnapshot) -> ScriptStep:
        """Whatever else it asks for, such as a file or an unknown name, gets Monty's own refusal."""
        while not isinstance(snapshot, monty.MontyComplete):
            if not (isinstance(snapshot, monty.FunctionSnapshot) and snapshot.function_name == "_reach_send"):
                snapshot = snapshot.resume_auto()
                continue
            if self._reading_s > limits.CPU_S:
                return Broke("script_cpu", {"seconds": limits.CPU_S})
            began = time.thread_time()
            try:
                self._stop = (snapshot, _wanted(*snapshot.args))
                return self._stop[1]
            except (TypeError, ValueError) as error:
                snapshot = snapshot.resume({"exc_type": "TypeError", "message": f"call(tool, args): {error}"})
            finally:
                self._reading_s += time.thread_time() - began
        return self._finished(snapshot.output)

    def _finished(self, output: Any) -> ScriptStep:
        assert self._session
        try:
            result = as_json(output, limits.MAX_RESULT)
        except TooMuch:
            return Broke("script_result_large", {"mib": limits.MAX_RESULT >> 20})
        except ValueError as error:
            return Broke("script_result_unusable", {"error": str(error)})
        unawaited = self._session.feed_run("_reach_unawaited[0]")
        return Finished(result, self._printed, unawaited if isinstance(unawaited, int) and 0 < unawaited < 1e9 else 0)

    def _explain(self, error: monty.MontySyntaxError | monty.MontyRuntimeError) -> Broke:
        frames = error.traceback()
        line = next((frame.line for frame in reversed(frames) if frame.filename == _SCRIPT_FILE), None)
        lines = list(enumerate(self._code.split("\n"), 1))
        if frames and line is None:  # a call that `gather` ran has no frame of the script's
            line = next((at for at, each in lines if "gather(" in each), None)
        text = error.display("type-msg")
        if text.startswith("TimeoutError: feed time limit"):
            return Broke("script_cpu", {"seconds": limits.CPU_S}, line)
        if text.startswith("MemoryError"):
            return Broke("script_memory", {"mib": limits.MEMORY >> 20}, line)
        # Monty puts an exception that no `except` took at that `except`, and forgets where it was raised.
        is_at_except = any(at == line and each.lstrip().startswith("except ") for at, each in lines)
        why = "script_raised_in_try" if is_at_except else "script_raised"
        why = "script_raised_unsupported" if _MAY_BE_UNSUPPORTED.match(text) else why
        return Broke(why, {"error": text.replace(_CALL_FAILED, "CallFailed")}, line)

    def _print(self, _: str, text: str) -> None:
        room = limits.MAX_PRINTED + 1 - len(self._printed)
        self._printed += text[:room]


def _wanted(tool: Any, args: Any) -> WantsCall:
    if not isinstance(tool, str) or not 0 < len(tool) <= MAX_LABEL or UNSTORABLE.search(tool):
        raise TypeError("tool must be a tool's name")
    if not isinstance(args, dict | None):
        raise TypeError("args must be a dict")
    try:
        args = as_json(args or {}, limits.MAX_ARGS)
    except TooMuch:
        raise ValueError(f"args are over {limits.MAX_ARGS >> 20} MiB") from None
    return WantsCall(tool, args, fingerprint(tool, args))
