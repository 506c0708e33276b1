"""A call on its way through the pipeline, and the ways in which a stage ends it early."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agent_reach.arguments.digits import digits_given, secret_digits
from agent_reach.arguments.secret_fields import NO_VALUES, Replace, Values
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.channels.base import Request, Sender
from agent_reach.core.action import Action, Status
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller, scope_of
from agent_reach.core.checks import Phase
from agent_reach.core.events import ANSWER_WAIT_S, MAX_TIMEOUTS
from agent_reach.core.reply import NotSent, Reply
from agent_reach.core.text import compose
from agent_reach.core.tool import DEFAULT_MAX_CHARS, Gate, Tool
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline import remarks
from agent_reach.pipeline.cohorts import ALONE, Cohort
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.runtime import Runtime
from agent_reach.results.masking import Masking
from agent_reach.results.revealed import Revealed
from agent_reach.results.shaping import Shaped
from agent_reach.store.claims import Claim, EarlierCall


@dataclass(slots=True)
class CallContext:
    """One call on its way through the pipeline: what the stages read, and what they have worked out so far."""

    runtime: Runtime
    snapshot: ConfigSnapshot
    call: Call
    action: Action
    phase: Phase = "first"
    cohort: Cohort = ALONE
    #: Set once the name is resolved.
    compiled: CompiledTool = field(init=False)
    #: It reads a resource or a prompt. The registry has no such tool, so it could not be taken up again after a yes.
    is_document: bool = False
    #: What is sent. `action.args` is the same with secrets masked.
    args: dict[str, Any] = field(default_factory=dict)
    #: None for a read without a key, which is never checked against earlier calls.
    claim: Claim | None = None
    #: The status that is on disk, if any is yet.
    stored: Status | None = None
    #: When the store last confirmed that this process holds the call.
    held_at: float = 0
    #: Lets its duplicates, or other decisions on it, go on. It is called once the call is on disk.
    release_waiters: Callable[[], None] = lambda: None
    #: In the `approved` phase, who said yes.
    approver: Caller | None = None
    #: In the `fallback` phase, the tool that failed.
    failed_tool: Tool | None = None
    #: The strictest gate that the users' checks asked for in this phase.
    raised_gate: Gate = "none"
    #: The gateway's remarks for the summary.
    notes: list[str] = field(default_factory=list)
    #: What its look-ups found, by the names under which templates see it: whole, and with secrets masked.
    found: dict[str, Any] = field(default_factory=dict)
    found_masked: dict[str, Any] = field(default_factory=dict)
    #: The gateway's secrets, and those that this call has met.
    secrets: Secrets = field(init=False)
    #: What its caller is shown, if that holds secrets which the store does not.
    revealed: Revealed | None = None
    shaped: Shaped = field(default_factory=Shaped)

    def __post_init__(self) -> None:
        self.secrets = self.runtime.secrets.plus(self.call.secrets) if self.call.secrets else self.runtime.secrets

    @property
    def has_tool(self) -> bool:
        return hasattr(self, "compiled")

    @property
    def max_chars(self) -> int:
        return self.compiled.tool.result.max_chars if self.has_tool else DEFAULT_MAX_CHARS

    @property
    def opening(self) -> str:
        """What people wrote with their answers, as the first lines of its summary."""
        return remarks.opening(self.action, self.snapshot.say, self.max_chars)

    def compose(self, body: str, tail: Sequence[str] = ()) -> str:
        """A summary for it, within its tool's limit and below those lines."""
        start = self.opening
        return start + compose(self.max_chars - len(start), body, tail)

    def longest_s(self, compiled: CompiledTool) -> float:
        """A generous bound on how long sending through this tool can take."""
        tool = compiled.tool
        attempts = compiled.keys.retry_policy.max_attempts or self.snapshot.settings.retry.max_attempts
        lock_wait_s = tool.lock.wait_s if tool.lock else 0
        is_interactive = compiled.sender is not None and compiled.sender.is_interactive
        talking_s = MAX_TIMEOUTS * tool.timeout + ANSWER_WAIT_S if is_interactive else 0
        return (2 * tool.timeout + 5) * attempts + talking_s + lock_wait_s + 10

    def scope(self) -> dict[str, Any]:
        """What the templates and expressions of a request or a guard see."""
        action_id = self.call.repeats or self.action.action_id
        return {**self.found, **scope_of(self.call.caller), "action_id": action_id, "args": self.args}

    def masked_scope(self) -> dict[str, Any]:
        """For what is shown or stored, such as a preview."""
        return {**self.scope(), **self.found_masked, "args": self.action.args if self.action.masked_args else self.args}

    def masking(self, *, reveals: bool = False, as_given: bool = False) -> Masking:
        return Masking(self.compiled.tool.result, self.secrets, reveals, as_given, self.compiled.gives_credential)

    def request(self, compiled: CompiledTool) -> Request:
        action = self.action
        tool = compiled.tool
        # The call is the parent of whatever the other system traces.
        is_traced = action.traceparent or self.runtime.exports_spans
        parent = action.traceparent_below(action.action_id) if is_traced else None
        request = Request(
            self.args,
            self.call.repeats or action.action_id,
            self.call.caller,
            tool.timeout,
            self.scope,
            parent,
            action.trace_id,
            action.session,
        )
        request.in_step = self.cohort.is_in_step
        if action.repairs:
            request.defaulted = frozenset(each["path"] for each in action.repairs if each.get("kind") == "default")
            request.digits = self._digits(tool)
        if self.phase != "fallback":
            request.kept = action.kept
        return request

    def digits_sent(self) -> dict[str, str]:
        """By path, the numbers that go out in other digits than `args` shows, such as `1.10` for 1.1."""
        sender = self.compiled.sender
        if not (sender and self.action.repairs and self._digits(self.compiled.tool)):
            return {}
        return sender.digits_sent(self.request(self.compiled))

    def distinct_args(self) -> dict[str, Any]:
        """What tells it from another call. `/1.10` and `/1.1` are two targets, but `10.00` and `10` are one amount."""
        endpoint = str(getattr(self.compiled.keys, "endpoint", ""))
        targets = {name: text for name, text in self.digits_sent().items() if f"{{{name}}}" in endpoint}
        return {**self.args, **targets} if targets else self.args

    def _digits(self, tool: Tool) -> dict[str, str]:
        fixed = {*tool.bind, tool.permission.scope_arg}
        masked = {name: self.args.get(name) for name in self.action.masked_args if name not in fixed}
        return digits_given(self.action.repairs, fixed) | secret_digits(masked, self.secrets.of_the_call)


class Stop(Exception):
    """Raised by a check to refuse a call, which is then not sent. `reason` is a clause, such as "sku is required"."""

    def __init__(
        self,
        status: Status,
        reason: str,
        *,
        stage: str,
        code: str | None = None,
        advice: str = "",
        url: str | None = None,
        **details: Any,
    ) -> None:
        self.status = status
        self.reason = reason
        self.stage = stage
        self.code = code or status
        #: A sentence on what to do next, and the page on which a person does it.
        self.advice = advice
        self.url = url
        #: For its mark in the timeline.
        self.details = details


class DuplicateCall(Exception):
    """Raised when the call duplicates an earlier one, whose outcome is its answer."""

    def __init__(self, earlier: EarlierCall) -> None:
        self.earlier = earlier


class HandedOver(Exception):
    """Raised when the call is on disk, and a person or a task will give it its outcome."""


class Unconfirmed(Exception):
    """Raised when the store did not say whether a call for a person or a task to take up is on disk."""


class Delegate(Sender):
    """The sender of a tool whose calls are carried out by something that outlives this process: a task."""

    @abstractmethod
    async def take_over(self, context: CallContext) -> None:
        """Puts the call on disk, and raises HandedOver."""

    def secrets_among(self, args: Any, snapshot: ConfigSnapshot) -> Values:
        """The values in these arguments that it passes on as secrets."""
        return NO_VALUES

    def conceal_within(self, args: Any, replace: Replace, snapshot: ConfigSnapshot) -> Any:
        """Replaces the secrets that are only a part of an argument. It gives the same object if there are none."""
        return args

    def needed_tools(self) -> list[str]:
        """The tools that every run of it must be able to call."""
        return []

    async def send(self, request: Request) -> Reply:
        """Only as another tool's fallback, which cannot be handed over."""
        raise NotSent("workflow", "a workflow cannot stand in for a tool")


#: Sends, with whatever stages wrap that. It raises a Failure.
Send = Callable[[CallContext], Awaitable[Reply]]
