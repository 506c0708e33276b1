"""What a script's caller is told of its calls. The script's own result may leave that out, or misstate it."""

from collections import Counter
from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.task import Progress
from agent_reach.core.text import cut, inline

MAX_NAMED = 4


def has_written(progress: Progress) -> bool:
    return any(step.get("writes") for step in progress.steps)


def notes_on_calls(progress: Progress, say: Translator) -> list[str]:
    """Its writes, and the calls that failed. Reads that went well need no word."""
    writes = list({step["action_id"]: step for step in progress.steps if step.get("writes")}.values())
    failed = [step for step in progress.steps if step["status"] != "ok" and not step.get("writes")]
    lists = (("script_writes", writes), ("script_failed_calls", failed))
    return [say(key, calls=_listed(steps, say)) for key, steps in lists if steps]


def _listed(steps: list[dict[str, Any]], say: Translator) -> str:
    """A few are named one by one. More are counted, with the last, from which a model can tell where to go on."""
    if len(steps) <= MAX_NAMED:
        return say("comma").join(map(_named, steps))
    counts = Counter(f"{_tool_of(step)} {step['status']}" for step in steps)
    counted = say("comma").join(f"{kind} ×{count}" for kind, count in counts.items())
    return say("script_last_of", calls=cut(counted, 300), last=_named(steps[-1]))


def _named(step: dict[str, Any]) -> str:
    action_id = step["action_id"] and f"({step['action_id']})"
    return " ".join(filter(None, [_tool_of(step), step.get("args"), step["status"], action_id]))


def _tool_of(step: dict[str, Any]) -> str:
    return cut(inline(step["tool"]), 60)
