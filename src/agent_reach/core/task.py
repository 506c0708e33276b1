"""A task: what it was asked to do, and how far it has got. The store keeps both as JSON."""

from typing import Any, Literal

import msgspec

from agent_reach.core.jsontext import decoder

State = Literal["pending", "dispatching", "completed", "compensating", "compensated", "paused", "failed"]
ENDED: tuple[State, ...] = ("completed", "compensated", "failed")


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


load_spec = decoder(TaskSpec)
load_progress = decoder(Progress)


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

    def details(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)
