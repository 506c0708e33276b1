"""What became of a call."""

import time
from functools import lru_cache
from typing import Any, Literal

import msgspec

from agent_reach.core.ids import span_id_of, w3c_trace_id
from agent_reach.core.messages import Translator
from agent_reach.core.tool import Gate, Risk

Status = Literal[
    "ok",
    "param_error",
    "unknown_tool",
    "denied",
    "busy",
    "pending",
    "rejected",
    "expired",
    "running",
    "error",
    "unknown",
]
OPEN: tuple[Status, ...] = ("pending", "running", "unknown")
#: The code of a call that was denied since its user has not connected their own account.
CONNECT_REQUIRED = "connect_required"
#: The flag of a call that waits because its server has changed or added the tool.
UNACCEPTED = "unaccepted"
#: The timeline's stage for what a user's check decided.
CHECK_STAGE = "check"
#: The timeline's stages for a person's answers. The action's field of the same name holds the latest.
ANSWER_STAGES = ("decision", "resolution")
#: What follows the task's id in the `origin` of a script's call.
SCRIPT_ORIGIN = "/script"

_MILLISECONDS = [f".{count:03}Z" for count in range(1000)]
_DETAILS = (
    "user",
    "agent",
    "client",
    "session",
    "reason",
    "risk",
    "gate",
    "by_hand",
    "preview",
    "decision",
    "resolution",
    "snapshots",
    "task_id",
    "script",
    "response",
    "earlier_writes",
)


class Action(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The record of one call. The store keeps it as JSON, so a field may be added but never renamed."""

    action_id: str
    trace_id: str
    tool: str
    version: str | None = None
    status: Status
    summary: str = ""
    output: Any = None
    args: Any = None
    repairs: list[dict[str, Any]] = []
    error: dict[str, Any] | None = None
    flags: list[str] = []
    warnings: list[str] = []
    artifacts: list[dict[str, Any]] = []
    timeline: list[dict[str, Any]] = []

    user: str | None = None
    agent: str | None = None
    session: str | None = None
    reason: str | None = None
    risk: Risk | None = None
    gate: Gate = "none"
    preview: str | None = None
    decision: dict[str, Any] | None = None
    resolution: dict[str, Any] | None = None
    snapshots: dict[str, Any] | None = None
    created_at: float
    updated_at: float
    #: When a pending call stops waiting.
    expires_at: float | None = None
    #: Where a person must go: a pending call's page, or that on which they connect their account.
    url: str | None = None

    #: The user was not listed, so an approver decides for them.
    external: bool = False
    #: `Caller.client` and `Caller.signed_in_roles`.
    client: str | None = None
    roles: tuple[str, ...] | None = None
    origin: str | None = None
    reference: bool = False
    traceparent: str | None = None
    #: Kept for `audit_days` rather than `calls_days`.
    audited: bool = False
    approver_roles: tuple[str, ...] = ()
    #: It was put to a person, as `pending` or `unknown`, which lets its approvers see it.
    escalated: bool = False
    #: It reached the other system, or may have.
    sent: bool = False
    #: It is a write that failed, though some of its work may have been done.
    partly: bool = False
    #: A hash of its tool's `execution`.
    execution: str | None = None
    #: How long after `ok` the same write is still a duplicate.
    duplicate_s: float = 0
    #: For a workflow called as a tool, or a script: its task, and the open call of the step that the task waits for.
    task_id: str | None = None
    waits_on: str | None = None
    #: With its secrets masked, the script that it runs, or that made it if a person may have to decide or resolve it.
    script: str | None = None
    #: It waits for a person to do the work, rather than for a yes.
    by_hand: bool = False
    #: The full name of the fallback that took the call.
    answered_by: str | None = None
    #: The snapshots are shown only to those who could call this.
    snapshot_tool: str | None = None
    #: A hash of the caller and the session's name.
    session_key: str | None = None
    #: What a replay cannot tell from the rest: the call named a version; its arguments could not be read as they
    #: came; the reply came with a sentence or a warning of its source's, or the summary has a person's note.
    pinned: bool = False
    garbled: bool = False
    annotated: bool = False
    #: How many bytes the reply had.
    size: int = 0
    #: The output is too large to be kept here, and is a blob.
    large: bool = False
    #: Where the whole reply is: it is `output` itself, or a blob in the store.
    raw: Literal["output", "blob"] | None = None
    #: For a reply over HTTP: its `status`, and the `headers` that tell where a result is or that there is more.
    response: dict[str, Any] | None = None
    #: The seconds after which the other system asked to be tried again.
    retry_after: float | None = None
    #: The rule by which its duplicates were recognised when it was made, as a hash.
    duplicate_rule: str | None = None
    #: For each tool that may send it after a yes, a hash of what its request carries besides the arguments.
    approved_requests: dict[str, str] | None = None
    #: The arguments in which a secret is masked, and the whole arguments, encrypted, for as long as they are needed.
    masked_args: tuple[str, ...] = ()
    sealed: str | None = None
    #: Its result holds secrets that its caller may see. They are in an encrypted blob.
    reveals: bool = False
    #: Its reply had MCP content blocks, which are in a blob; its output came as MCP's structured content.
    has_blocks: bool = False
    structured: bool = False
    #: What its sender needs from the client that made it, if it waits: an MCP client's roots.
    kept: Any = None
    #: For a pinned tool: the version that its server ran when the call began to wait, and the unaccepted one, if any,
    #: that its summary tells of.
    made_against: str | None = None
    held_for: str | None = None
    #: If its tool changed while approvers were already asked: those who have been told since. "" is the owner.
    told: tuple[str, ...] = ()
    #: Once it waits for an unaccepted tool: the gate that it needs for other reasons than the tool's own rules.
    least_gate: Gate | None = None

    # The rest are filled in for a viewer, and never stored.
    #: While it waits: its user's `unknown` writes of the same tool, and the same write if that was done lately.
    earlier_writes: list[dict[str, Any]] = []
    #: The secrets that this copy shows.
    revealed: tuple[str, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def had_no_effect(self) -> bool:
        """Whether it has failed, and surely did none of its work."""
        return not (self.is_open or self.status == "ok" or self.partly)

    @property
    def may_have_written(self) -> bool:
        """Whether it is a write that took effect, may have, or still can."""
        return self.risk != "read" and not self.had_no_effect

    @property
    def is_resolved_by_hand(self) -> bool:
        return self.resolution is not None and self.resolution["by"] != "verify"

    @property
    def is_audited(self) -> bool:
        """Whether it has a record in the audit chain."""
        return self.audited or self.escalated or self.status == "denied"

    @property
    def failed(self) -> bool:
        """Whether a model should be told of it as an error."""
        return self.status not in ("ok", "pending")

    @property
    def needs_connection(self) -> bool:
        return self.status == "denied" and self.error is not None and self.error["code"] == CONNECT_REQUIRED

    @property
    def link(self) -> str | None:
        """`url`, for as long as a person has something to do there."""
        return self.url if self.status == "pending" or self.needs_connection else None

    @property
    def is_for_its_user(self) -> bool:
        """Whether its own user says yes to it, rather than an approver."""
        return self.gate == "confirm" and self.user is not None and not self.external

    @property
    def step_of(self) -> str | None:
        """The task that made this call, as a step or as the undoing of one."""
        return self.origin.partition("/")[0] if self.origin and self.origin.startswith("task_") else None

    @property
    def is_by_script(self) -> bool:
        return self.origin is not None and self.origin.endswith(SCRIPT_ORIGIN)

    @property
    def latency_ms(self) -> float:
        """Without any wait for a person."""
        if self.decision:
            return float(sum(mark["latency_ms"] for mark in self.timeline))
        return (self.updated_at - self.created_at) * 1000

    @property
    def gate_reasons(self) -> list[str]:
        """Why the users' own checks put it to a person."""
        reasons = (mark["reason"] for mark in self.timeline if mark["stage"] == CHECK_STAGE and "reason" in mark)
        return list(dict.fromkeys(reasons))

    @property
    def marks(self) -> list[dict[str, Any]]:
        """The timeline, with each answer's note in its mark. Earlier releases kept only the latest, outside it."""
        marks = [*self.timeline]
        for stage in ANSWER_STAGES:
            places = [at for at, mark in enumerate(marks) if mark["stage"] == stage]
            if places and (latest := getattr(self, stage)) and latest["by"] == marks[places[-1]]["by"]:
                kept_apart = {key: latest[key] for key in ("note", "through") if key in latest}
                marks[places[-1]] = kept_apart | marks[places[-1]]
        return marks

    def traceparent_below(self, action_id: str) -> str:
        """For what happens within that call of this trace."""
        trace = self.traceparent[3:35] if self.traceparent else w3c_trace_id(self.trace_id)
        flags = self.traceparent[-2:] if self.traceparent else "01"
        return f"00-{trace}-{span_id_of(action_id)}-{flags}"

    def envelope(self) -> dict[str, Any]:
        """What every door answers with."""
        envelope = {
            "action_id": self.action_id,
            "trace_id": self.trace_id,
            "tool": self.tool,
            "version": self.version,
            "status": self.status,
            "summary": self.summary,
            "output": self.output,
            "args": self.args,
            "repairs": self.repairs,
            "error": self.error,
            "flags": self.flags,
            "warnings": self.warnings,
            "artifacts": self.artifacts,
            "timeline": self.timeline,
        }
        if self.url and self.link:
            envelope["url"] = self.url
        return envelope

    def details(self) -> dict[str, Any]:
        """The envelope, with who asked, why, and who decided."""
        expires_at = timestamp(self.expires_at) if self.expires_at and self.status == "pending" else None
        more = {name: getattr(self, name) for name in _DETAILS}
        return {**self.envelope(), **more, "created_at": timestamp(self.created_at), "expires_at": expires_at}

    def mark(self, stage: str, ok: bool = True, began: float | None = None, **notes: Any) -> None:
        """Adds to the timeline. `began` is a reading of `time.perf_counter`."""
        now = time.time()
        self.updated_at = now
        latency = 0.0 if began is None else int((time.perf_counter() - began) * 100_000 + 0.5) / 100
        self.timeline.append({"ts": timestamp(now), "stage": stage, "ok": ok, "latency_ms": latency, **notes})

    def copy(self) -> "Action":
        """A copy whose lists can grow without touching this one."""
        return msgspec.structs.replace(
            self, flags=[*self.flags], warnings=[*self.warnings], artifacts=[*self.artifacts], timeline=[*self.timeline]
        )


def warnings_of(earlier_writes: list[dict[str, Any]], say: Translator) -> list[str]:
    """A sentence for each of a waiting call's `earlier_writes`."""
    return [say("earlier_done" if each["status"] == "ok" else "earlier_unknown", **each) for each in earlier_writes]


def reasons_of(action: Action, say: Translator) -> list[str]:
    """A sentence for each of a waiting call's `gate_reasons`."""
    return [say("gate_reason", why=reason) for reason in action.gate_reasons]


def timestamp(moment: float) -> str:
    return _second(int(moment)) + _MILLISECONDS[int(moment % 1 * 1000)]


@lru_cache(maxsize=4)
def _second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
