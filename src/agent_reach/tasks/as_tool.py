"""Tools whose call starts a task, such as a workflow's. `mirror.py` then gives the call the task's state."""

from abc import abstractmethod
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from agent_reach.arguments.secret_fields import Values
from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.errors import BadRequest, StoreUnavailable
from agent_reach.core.task import TaskSpec
from agent_reach.pipeline import record, waiting
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, Delegate, HandedOver, Stop
from agent_reach.pipeline.stages import duplicates, intent
from agent_reach.store import transitions
from agent_reach.store.tasks import TaskStore, add_task, reserve_room
from agent_reach.tasks.flow import first_progress
from agent_reach.tasks.secret_inputs import secret_inputs
from agent_reach.tasks.workflow import Workflow

if TYPE_CHECKING:
    from agent_reach.tasks.service import TaskService


class TaskSender(Delegate):
    """The sender of a tool that starts a task instead of sending a request."""

    #: How long a call waits for its task before it returns as `running`.
    caller_wait_s = 60

    def __init__(self, service: "TaskService") -> None:
        self.service = service

    @abstractmethod
    def spec_for(self, context: CallContext) -> TaskSpec:
        """Raises Stop or BadRequest. It runs in a thread."""

    async def take_over(self, context: CallContext) -> None:
        action = context.action
        runtime = context.runtime
        try:
            spec = await self.service.prepare(context.call.caller, partial(self.spec_for, context))
        except BadRequest as error:
            raise Stop("param_error", str(error), stage="task") from None
        spec.trace_id = action.trace_id
        spec.action_id = action.action_id
        running = action.copy()
        running.task_id = spec.task_id
        running.sent = True
        running.approver_roles = spec.approver_roles
        running.status = "running"
        running.summary = context.compose(context.snapshot.say("running", id=action.action_id))

        # A step's task has been let in, and so has a call that waited for a yes.
        is_limited = not (action.step_of or context.stored)
        if is_limited and not await TaskStore(runtime.journal).has_room(spec):
            await duplicates.raise_if_duplicate(context)
            raise self._no_room()

        def add(cursor: Any) -> None:
            if is_limited and not reserve_room(cursor, [spec]):
                raise self._no_room()
            add_task(cursor, spec, first_progress(spec), None)

        if context.stored:
            await record.move_if_undecided(runtime, running, transitions.START, also=add)
        else:
            await intent.store_waiting_call(context, running, add)
        context.release_waiters()
        self.service.wake.set()
        if context.call.on_send:
            context.call.on_send(running)
        wait_s = 0 if action.step_of else self.caller_wait_s  # a task has its own, durable way to wait
        context.action = running
        with suppress(StoreUnavailable):  # the task is on disk, so the call goes on
            context.action = await waiting.wait_while(runtime, running, ("running",), wait_s, give_up_on_stop=True)
        context.shaped.output = context.action.output
        context.shaped.unmasked = context.action.output
        raise HandedOver

    def _no_room(self) -> Stop:
        return Stop("busy", self.service.why_full(), stage="task", code="at_capacity")


class _WorkflowSender(TaskSender):
    """The sender of a workflow's tool."""

    def __init__(self, service: "TaskService", name: str, workflow: Workflow) -> None:
        super().__init__(service)
        self._name = name
        self._workflow = workflow

    def secrets_among(self, args: Any, snapshot: ConfigSnapshot) -> Values:
        return secret_inputs(self._workflow, args, snapshot)

    def needed_tools(self) -> list[str]:
        return [step.tool for step in self._workflow.steps if not (step.optional or step.when)]

    def spec_for(self, context: CallContext) -> TaskSpec:
        call = context.call
        session = context.action.session
        return self.service.spec(
            call.caller, workflow=self._name, given=context.args, session=session, secrets=call.secrets
        )


def tool_for(service: "TaskService", name: str, workflow: Workflow, reads: set[str], builder: Builder) -> CompiledTool:
    """Compiles the workflow into a tool. `reads` are the names of the tools that are known to be reads."""
    described = {key: getattr(workflow, key) for key in ("description", "input_schema", "examples", "avoid")}
    risk = "read" if all(step.tool in reads for step in workflow.steps) else "write"
    declaration = {"name": name, **described, "risk": risk, "gate": "none"}
    return builder.build(declaration, f"workflows.{name}", sender=_WorkflowSender(service, name, workflow))
