"""An action's whole life, in any order, against a model of what should be true."""

import asyncio
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from agent_reach import Reach
from agent_reach.core.errors import Conflict, Forbidden
from support.people import FOR_MEI, write_config
from support.upstream import HANG_UP, Answer, schema

REPLIES = {"ok": {"done": True}, "error": Answer({}, 422), "busy": Answer({}, 429), "unknown": HANG_UP}
outcomes = st.sampled_from(list(REPLIES))
numbers = st.integers(1, 3)
keys = st.sampled_from([None, *"abcdef"])


@dataclass
class Expected:
    id: str
    write: tuple[str, int]
    status: str


class Life(RuleBasedStateMachine):
    def __init__(self, upstream, folder, seen):
        super().__init__()
        self.upstream = upstream
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.seen = seen
        self.tools = [upstream.write(gate, args=schema(n="integer"), gate=gate) for gate in ("none", "confirm")]
        upstream.received.clear()
        self.actions = []
        self.keys = {}
        self.sent = []
        self.loop = asyncio.Runner()
        self.open()

    def open(self, **config):
        self.reach = Reach.from_config(write_config(self.folder, self.tools, **config))
        self.loop.run(self.reach.__aenter__())

    def teardown(self):
        self.loop.run(self.reach.__aexit__())
        self.loop.close()

    def earlier(self, write, key):
        """The action that answers for this call, if any, and how."""
        if key in self.keys:
            action, how = self.keys[key]
            spent = action.status in ("pending", "unknown", "ok") or (how == "replayed" and action.status != "busy")
            if spent:
                return action, how if action.write == write else "param_error"
        for action in self.actions:
            if action.write == write and action.status in ("pending", "unknown"):
                return action, "duplicate"
        return None, None

    def pick(self, data, status):
        """Mostly an action that has this status."""
        return data.draw(st.sampled_from([each for each in self.actions if each.status == status] * 3 + self.actions))

    @initialize(key=keys)
    def begin_with_open_calls(self, key):
        self.call("confirm", 1, key, "ok")
        self.call("none", 1, None, "unknown")

    @rule(tool=st.sampled_from(["none", "confirm"]), number=numbers, key=keys, outcome=outcomes)
    def call(self, tool, number, key, outcome):
        self.upstream.answer(tool, REPLIES[outcome])
        action, how = self.earlier((tool, number), key)
        got = self.loop.run(self.reach.call(tool, {"n": number}, idempotency_key=key, **FOR_MEI))
        self.seen.update([how])
        if how == "param_error":
            assert got.status == "param_error"
            return
        if action is None:
            assert got.action_id not in [each.id for each in self.actions]
            action = Expected(got.action_id, (tool, number), "pending" if tool == "confirm" else outcome)
            self.actions.append(action)
            self.sent += [action.write] if tool == "none" else []
        if key:
            self.keys[key] = action, how or "replayed"
        assert (got.action_id, got.status, got.flags) == (action.id, action.status, [how] if how else [])

    @rule(data=st.data(), approve=st.booleans(), outcome=outcomes)
    def decide(self, data, approve, outcome):
        action = self.pick(data, "pending")
        self.upstream.answer("confirm", REPLIES[outcome])
        deciding = self.reach.decide(action.id, approve=approve, user="mei")
        self.change(action, "pending", outcome if approve else "rejected", deciding, sends=approve)

    @rule(data=st.data(), applied=st.booleans())
    def resolve(self, data, applied):
        action = self.pick(data, "unknown")
        resolving = self.reach.resolve(action.id, applied=applied, user="mei")
        self.change(action, "unknown", "ok" if applied else "error", resolving)

    def change(self, action, was, becomes, work, sends=False):
        if action.status != was:
            with pytest.raises((Conflict, Forbidden)):
                self.loop.run(work)
            return
        assert self.loop.run(work).status == becomes
        action.status = becomes
        self.sent += [action.write] if sends else []
        self.seen.update([f"{was} to {becomes}"])

    @rule(number=numbers, key=keys)
    def expire(self, number, key):
        """A call is made under a short wait, which runs out while no gateway is open."""
        known = len(self.actions)
        self.restart(approvals={"expire_s": 0.01})
        self.call("confirm", number, key, "ok")
        self.loop.run(self.reach.__aexit__())
        time.sleep(0.02)
        self.open()
        for action in self.actions[known:]:
            action.status = "expired"
            self.seen.update(["expired"])
        self.call("confirm", number, key, "ok")

    @rule()
    def restart(self, **config):
        self.loop.run(self.reach.__aexit__())
        self.open(**config)

    @invariant()
    def only_the_expected_writes_were_sent(self):
        assert [(request.path[1:], request.json["n"]) for request in self.upstream.received] == self.sent

    @invariant()
    def every_status_is_the_expected_one(self):
        for action in self.actions:
            assert self.loop.run(self.reach.get(action.id)).status == action.status


def test_an_action_lives_as_the_model_says(upstream, tmp_path):
    seen = Counter()
    quick = settings(max_examples=12, stateful_step_count=20)
    run_state_machine_as_test(lambda: Life(upstream, tmp_path, seen), settings=quick)
    print(dict(seen))
    assert {
        "replayed",
        "duplicate",
        "expired",
        "pending to rejected",
        "unknown to ok",
        "unknown to error",
    } <= seen.keys()
