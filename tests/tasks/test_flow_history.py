"""A waiting task is replayed from its history after an upgrade. If this test has to change, that would strand it."""

from agent_reach.core.messages import Translator
from agent_reach.core.task import TaskSpec
from agent_reach.tasks.flow import Flow

STEPS = [
    {"id": "poll", "tool": "look", "until": {"when": "output.ready"}},
    {"id": "never", "tool": "look", "when": "`false`"},
    {"id": "each", "tool": "book", "for_each": "`[1, 2]`"},
    {"id": "last", "tool": "deliver"},
]
UNDO = {"tool": "unbook", "args": {}, "needs_approver": False}
USUAL = {
    **dict.fromkeys(["cancelled", "wrote", "retryable", "repeatable", "settled_by_hand", "approved"], False),
    **{"at": 0, "nudges": 1, "resumes": 0, "will_nudge": True, "action_id": "a", "summary": "", "output": {}},
}
HISTORY = [
    ("step", "poll", {"status": "ok"}),
    ("wait", None, {}),
    ("step", "poll#1", {"status": "ok", "output": {"ready": True}}),
    ("step", "each[0]", {"status": "pending"}),
    ("look", None, {"status": "pending"}),
    ("wait", None, {}),
    ("look", None, {"status": "ok", "wrote": True, "undo": UNDO}),
    ("step", "each[1]", {"status": "unknown"}),
    ("look", None, {"status": "unknown"}),
    ("wait", None, {}),
    ("look", None, {"status": "ok", "wrote": True, "undo": None}),
    ("step", "last", {"status": "error"}),
    ("signals", None, {}),
    ("signals", None, {}),
    ("wait", None, {}),
    ("signals", None, {"resumes": 1}),
    ("undo", "each[0]", {"status": "error", "retryable": True}),
    ("wait", None, {}),
    ("undo", "each[0]", {"status": "ok"}),
    ("signals", None, {}),
]


async def test_a_flow_asks_for_exactly_what_its_history_holds():
    left = list(HISTORY)
    states = []

    async def world(progress, operation, details):
        expected, key, outcome = left.pop(0)
        assert (operation, details.get("key")) == (expected, key)
        states.append(progress.state)
        return {**USUAL, **outcome}

    await Flow(
        TaskSpec(task_id="task_1", trace_id="t", created_at=0, definition={"steps": STEPS}), world, Translator()
    ).run()
    assert (left, states[-1]) == ([], "compensated")
