"""A task: what it was asked to do, and how far it has got. The store keeps both as JSON."""

import time
from typing import Any, Literal, get_args

import msgspec

from agent_reach.core.action import timestamp
from agent_reach.core.jsontext import decoder, fingerprint

State = Literal["pending", "dispatching", "completed", "compensating", "compensated", "paused", "failed"]
ENDED: tuple[State, ...] = ("completed", "compensated", "failed")
UNDER_WAY: tuple[State, ...] = ("pending", "dispatching", "compensating")
#: What is left of a stopped task's writes: it made none, all were undone, or some still stand.
Effect = Literal["none", "undone", "kept"]
#: The ways to resume a paused task.
How = Literal["resume", "skip", "retry"]
HaltCause = Literal["cancel", "cpu", "calls", "size"]


class Script(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A script, with the clock and the seed that make each run of it the same."""

    #: With its secrets masked. If it has any, `sealed` is a placeholder for the whole code and those secrets.
    code: str
    sealed: str | None = None
    now: float
    timezone: str
    seed: int


class TaskSpec(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a task was asked to do, and by whom. It is fixed when the task starts."""

    task_id: str
    trace_id: str
    created_at: float
    user: str | None = None
    agent: str | None = None
    external: bool = False
    #: `Caller.client` and `Caller.signed_in_roles`.
    client: str | None = None
    roles: tuple[str, ...] | None = None
    session: str | None = None
    #: None for steps that the caller posted, whose compensations do not have the configuration's authority.
    workflow: str | None = None
    #: The workflow as it was declared, or None for a prompt or a script.
    definition: dict[str, Any] | None = None
    input: Any = None
    prompt: str | None = None
    script: Script | None = None
    #: What its templates see as `user`.
    user_details: dict[str, Any] | None = None
    approver_roles: tuple[str, ...] = ()
    #: The call that it answers, when a workflow was called as a tool, or a script was run.
    action_id: str | None = None
    #: What its caller is told of the repairs to its input.
    notes: tuple[str, ...] = ()

    @property
    def owner(self) -> str:
        """Its caller, as the key by which limits are counted and workers are shared."""
        return repr((self.user, self.agent))


class Pause(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a paused task waits at, from which follows what a person can do about it."""

    #: A `step` that was `unknown`; an `undo` that has not succeeded; a write that can only be undone `by_hand`; or
    #: `nothing`, since the write that it was undoing has been found not to have happened.
    kind: Literal["step", "undo", "by_hand", "nothing"]
    step: str | None = None
    #: The step's call, or the compensation's.
    action_id: str | None = None
    #: The reason that holds again once it goes on.
    cause: str | None = None
    #: The steps whose writes stand.
    undoes: list[str] = []
    #: The other resolved calls whose correction it would still act on, each with its step.
    correctable: dict[str, str] = {}

    def needs_resume(self, *, happened: bool, by_hand: bool, cancelled: bool) -> bool:
        """Whether the task stays paused once its call has been resolved.

        A cancel stands for a resume, unless that would send a compensation again, which a person may wish to skip.
        """
        return by_hand and not (cancelled and (happened or self.kind == "step"))


class Steer(msgspec.Struct, kw_only=True):
    """Something that was done to a task from outside."""

    action: Literal["cancel", "correct"] | How
    by: str
    note: str | None = None
    at: str = msgspec.field(default_factory=lambda: timestamp(time.time()))
    #: The step at which it was resumed, or the call whose result was corrected.
    step: str | None = None
    action_id: str | None = None

    @property
    def is_resume(self) -> bool:
        return self.action in get_args(How)


class Halt(msgspec.Struct):
    """The evaluation, counted from the first, at which a flow stopped computing, and why."""

    evaluation: int
    cause: HaltCause


class Progress(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How far a task has got: its state, its steps so far and its output."""

    state: State = "pending"
    #: `{id, status, action_id}`, and `compensation` once there is a call that undoes the step.
    #: A script's also have `tool`, `writes` if the call took effect or may have, and then the start of its `args`.
    steps: list[dict[str, Any]] = []
    #: Why it is paused, or is being undone.
    reason: str | None = None
    warnings: list[str] = []
    output: Any = None
    #: A step got only a part of what its source has.
    partial: bool = False
    #: The open call that it waits for.
    waits_on: str | None = None
    #: The state to which a paused task goes back, and how often it had been resumed when it paused.
    resumes_as: State | None = None
    resumes: int = 0
    pause: Pause | None = None
    effect: Effect | None = None
    #: The steps whose writes it left standing when it was undone.
    kept: list[str] = []
    #: Its latest calls on which a person has left a note.
    noted: list[str] = []
    #: Once it completes, its writes, for a task that has it as a step. They go to its call, and are not kept here.
    writes: list[dict[str, Any]] | None = None
    halt: Halt | None = None


load_spec = decoder(TaskSpec)
load_progress = decoder(Progress)
load_steering = decoder(list[Steer])


class Task(msgspec.Struct, kw_only=True):
    """A task as callers see it, made from its spec and its progress."""

    task_id: str
    state: State
    steps: list[dict[str, Any]]
    workflow: str | None
    script: str | None = None
    reason: str | None
    warnings: list[str]
    output: Any
    trace_id: str
    user: str | None
    agent: str | None
    created_at: str
    input: Any = None
    effect: Effect | None = None
    #: A cancel would change its course: it has not ended, failed or been cancelled.
    is_cancellable: bool = False
    cancelled_by: str | None = None
    #: `{action, by, note, at, step, action_id}` for each cancel, resume and correction, oldest first.
    steering: list[dict[str, Any]] = []
    #: `{action, does, steps}` for each way in which its viewer can resume it now.
    options: list[dict[str, Any]] = []

    @property
    def calls(self) -> list[dict[str, Any]]:
        """The `{status, action_id}` of each step, and of each compensation."""
        return [call for step in self.steps for call in (step, step.get("compensation")) if call]

    @property
    def waits_for_a_person(self) -> bool:
        """Whether it is under way, and one of its calls waits for a yes or for work by hand."""
        is_under_way = self.state in ("dispatching", "compensating")
        return is_under_way and any(call["status"] == "pending" for call in self.calls)

    @property
    def mark(self) -> str:
        """Changes whenever a resume could come to do something else."""
        return fingerprint(self.steering, self.options)

    def details(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)
