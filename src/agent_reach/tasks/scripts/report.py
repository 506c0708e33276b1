"""What a script's caller is told of its calls. The script's own result may leave that out, or misstate it."""

from collections import Counter
from typing import Any

from agent_reach.core.messages import Translator
from agent_reach.core.task import Progress
from agent_reach.core.text import cut, inline

MAX_NAMED = 5


def has_written(progress: Progress) -> bool:
    return any(step.get("writes") for step in progress.steps)


def notes_on_calls(progress: Progress, say: Translator) -> list[str]:
    """Its writes, and the calls that failed. Reads that went well need no word."""
    writes = [step for step in progress.steps if step.get("writes")]
    failed = [step for step in progress.steps if step["status"] != "ok" and not step.get("writes")]
    lists = (("script_writes", writes), ("script_failed_calls", failed))
    return [say(key, calls=_listed(steps, say)) for key, steps in lists if steps]


def _listed(steps: list[dict[str, Any]], say: Translator) -> str:
    """A few are named by their ids, and more are counted."""
    kinds = [f"{cut(inline(step['tool']), 60)} {step['status']}" for step in steps]
    if len(steps) <= MAX_NAMED:
        ids = [f" ({step['action_id']})" if step["action_id"] else "" for step in steps]
        return say("comma").join(kind + action_id for kind, action_id in zip(kinds, ids, strict=True))
    counts = [f"{kind} ×{count}" for kind, count in Counter(kinds).items()]
    return cut(say("comma").join(counts), 400)
