"""The task API that every door uses."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Any, get_args

from agent_reach.arguments.choices import told
from agent_reach.arguments.secret_fields import NO_VALUES, Values, conceal
from agent_reach.auth import rights
from agent_reach.core.action import Action, timestamp
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller, ExternalUser, scope_of
from agent_reach.core.errors import BadRequest, ConfigError, Conflict, Forbidden, NotFound, did_you_mean
from agent_reach.core.ids import new_id, new_trace_id
from agent_reach.core.jsontext import fingerprint, plain
from agent_reach.core.task import State, Task, TaskSpec
from agent_reach.credentials.sealing import NoKey
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.secret_arguments import masked_repair
from agent_reach.results.placeholders import NotSendable, has_placeholders
from agent_reach.services.paging import MAX_PAGE, full_page
from agent_reach.services.records import MAX_WAIT_S
from agent_reach.store.tasks import StoredTask, TaskStore
from agent_reach.tasks.flow import first_progress
from agent_reach.tasks.secret_inputs import seal_spec, secret_inputs
from agent_reach.tasks.workflow import Workflow

POLL_S = 0.1


class TaskService:
    """Starts, lists, resumes and cancels tasks on behalf of a caller.

    It only writes each request to the store. A `TaskRunner`, in this process or another, carries it out.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._store = TaskStore(runtime.journal)
        #: Set when there is something for the runner to look at.
        self.wake = asyncio.Event()
        runtime.observers.append(self._wake_on_step)

    def _wake_on_step(self, action: Action) -> None:
        if action.origin and (action.escalated or action.task_id):
            self.wake.set()

    def spec(
        self,
        caller: Caller,
        *,
        workflow: str | None = None,
        steps: Any = None,
        given: Any = None,
        prompt: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
        secrets: tuple[str, ...] = (),
    ) -> TaskSpec:
        """Builds a task's spec, or raises BadRequest if it could not run.

        `secrets` are values in the input or the prompt that another call or an event marked as secret.
        """
        check_label("workflow", workflow)
        spec = self.blank_spec(caller, session, trace_id)
        spec.workflow = workflow
        spec.prompt = prompt
        defined = None
        known: Values = NO_VALUES
        if prompt is None:
            defined, known = self._define(spec, steps, given)
        kept = [None if workflow else spec.definition, spec.input, prompt, session, trace_id]
        if self._runtime.secrets.scrub(kept) is not kept or has_placeholders(kept):
            raise BadRequest("a task cannot be given one of the gateway's credentials")
        try:
            seal_spec(self._runtime, spec, defined, known, secrets)
        except NoKey:
            raise BadRequest(self._runtime.snapshot.say("no_key")) from None
        return spec

    def blank_spec(self, caller: Caller, session: str | None, trace_id: str | None = None) -> TaskSpec:
        """A spec that says who asks, and not yet for what."""
        check_label("session", session)
        check_label("trace_id", trace_id)
        return TaskSpec(
            task_id=new_id("task"),
            trace_id=trace_id or new_trace_id(),
            created_at=time.time(),
            user=caller.user_name,
            agent=caller.agent_name,
            external=isinstance(caller.user, ExternalUser),
            client=caller.client,
            roles=caller.signed_in_roles,
            session=session or None,
            user_details=scope_of(caller)["user"],
        )

    async def start(self, caller: Caller, spec: TaskSpec, idempotency_key: str | None = None) -> Task:
        check_label("idempotency_key", idempotency_key)
        who = (caller.user_name, caller.agent_name, *filter(None, [caller.client]))
        key = fingerprint("caller", *who, idempotency_key) if idempotency_key else None
        stored = await self._store.add(spec, first_progress(spec), key)
        self.wake.set()
        asked = (spec.workflow or spec.definition, spec.input)
        kept = (stored.spec.workflow or stored.spec.definition, stored.spec.input)
        if asked != kept and self._decrypted(asked) != self._decrypted(kept):
            raise Conflict("this idempotency_key was used for another task")
        return self._shown(caller, stored)

    async def start_once(self, specs: dict[str, TaskSpec], keys: list[str]) -> list[str]:
        """Starts each spec under its key, unless one of `keys` has started a task before. Gives the tasks' ids."""
        found = await self._store.add_together({key: (each, first_progress(each)) for key, each in specs.items()}, keys)
        self.wake.set()
        return [each.spec.task_id for each in found]

    async def get(self, viewer: Caller, task_id: str, wait: float = 0) -> Task:
        """`wait` holds the answer until the task has ended or is paused."""
        deadline = time.monotonic() + min(wait, MAX_WAIT_S)
        pause = POLL_S / 4
        while (stored := await self._find(viewer, task_id)).state in ("pending", "dispatching", "compensating"):
            left = deadline - time.monotonic()
            pause = min(2 * pause, 0.5)
            if left <= 0 or not await self._runtime.background.pause(min(left, pause)):
                break
        return self._shown(viewer, stored)

    async def page(
        self, viewer: Caller, state: str | None = None, limit: int = 50, cursor: str | None = None
    ) -> tuple[list[Task], str | None]:
        """Newest first, and the cursor of the next page if there is one."""
        check_label("cursor", cursor)
        if state not in (None, *get_args(State)) or limit < 1:
            raise BadRequest(f"state must be one of {', '.join(get_args(State))}, and limit at least 1")
        limit = min(limit, MAX_PAGE)
        fetch = partial(self._store.page, viewer, state)
        page, following = await full_page(
            fetch, lambda each: _may_see(viewer, each.spec), lambda each: each.spec.task_id, limit, cursor
        )
        return [self._shown(viewer, each) for each in page], following

    async def resume(self, person: Caller, task_id: str) -> Task:
        if person.is_program:
            raise Forbidden(
                self._runtime.snapshot.say("agent_resumes" if person.client is None else "access_token_decides")
            )
        stored = await self._find(person, task_id)
        roles = stored.spec.approver_roles or ("admin",)
        if not (person.is_person_with(*roles) or person.user_name == stored.spec.user):
            raise Forbidden("only the task's user or an approver may resume it")
        if stored.spec.script and stored.state == "paused":
            raise Conflict(f"a script goes on by itself once its call {stored.progress.waits_on} is resolved")
        waits_on = stored.state == "paused" and stored.progress.waits_on
        if waits_on and (call := await self._runtime.records.action(waits_on)) and call.status == "unknown":
            raise Conflict(f"resume {call.task_id} first" if call.task_id else f"resolve the call {waits_on} first")
        if not await self._store.resume(task_id, stored.progress.resumes_as or "dispatching", person):
            raise Conflict(f"this task is {stored.state}, not paused")
        self.wake.set()
        return await self.get(person, task_id)

    async def cancel(self, viewer: Caller, task_id: str) -> Task:
        """A step that waits is withdrawn, one that is being sent finishes, and a workflow's writes are undone."""
        stored = await self._find(viewer, task_id)
        if viewer.client is not None and not rights.is_its_caller(viewer, stored.spec):
            raise Forbidden(self._runtime.snapshot.say("access_token_cancels"))
        if not await self._store.cancel(task_id, viewer):
            raise Conflict("this task has already ended")
        self.wake.set()
        return await self.get(viewer, task_id)

    def _define(self, spec: TaskSpec, steps: Any, given: Any) -> tuple[Workflow, Values]:
        """Gives the workflow, and the values in its input that its steps send as secrets."""
        snapshot = self._runtime.snapshot
        declared = snapshot.settings.workflows
        if (spec.workflow is None) == (steps is None):
            raise BadRequest('give either "steps" or "workflow"')
        if spec.workflow is not None and spec.workflow not in declared:
            raise BadRequest(f'there is no workflow named "{spec.workflow}"{did_you_mean(spec.workflow, declared)}')
        try:
            spec.definition = plain({"steps": steps} if spec.workflow is None else declared[spec.workflow], 200)
            workflow = Workflow.parse(spec.definition)
            workflow.check_tools(snapshot.registry.index)
        except (ConfigError, ValueError) as error:
            raise BadRequest(str(error)) from None
        fixed = workflow.accept(given, snapshot)
        spec.input = fixed.args
        known = secret_inputs(workflow, fixed.args, snapshot)
        masked = conceal(fixed.args, node=workflow.arguments.root, known=known)
        secret = tuple(name for name, value in fixed.args.items() if masked[name] != value)
        spec.notes = tuple(told([masked_repair(each, secret) for each in fixed.repairs], snapshot.say))
        spec.approver_roles = tuple(dict.fromkeys(workflow.approver_roles(snapshot.registry.index)))
        return workflow, known

    def _decrypted(self, value: Any) -> Any:
        """The value with its placeholders filled in, since an edit or an upgrade may change what counts as a secret."""
        with suppress(NoKey, NotSendable):
            return self._runtime.placeholders.filled(list(value), withheld_too=True)[0]
        return value

    def _shown(self, viewer: Caller, stored: StoredTask) -> Task:
        task = _as_task(viewer, stored)
        reveal = rights.is_its_caller(viewer, stored.spec)
        task.output = self._runtime.placeholders.shown(task.output, reveal=reveal)
        return task

    async def _find(self, viewer: Caller, task_id: str) -> StoredTask:
        check_label("task_id", task_id)
        stored = await self._store.get(task_id)
        if stored is None or not _may_see(viewer, stored.spec):
            raise NotFound(f"there is no task {task_id}")
        return stored


def _may_see(viewer: Caller, spec: TaskSpec, *, as_approver: bool = True) -> bool:
    is_its_user = rights.is_its_user(viewer, spec)
    if viewer.agent:
        return viewer.agent.name == spec.agent and is_its_user
    return is_its_user or viewer.is_person_with("admin", *(spec.approver_roles if as_approver else ()))


def _as_task(viewer: Caller, stored: StoredTask) -> Task:
    """The task as this viewer may see it. Approvers do not get the output, which holds other steps' results too."""
    spec = stored.spec
    progress = stored.progress
    return Task(
        task_id=spec.task_id,
        state=stored.state,
        steps=progress.steps,
        workflow=spec.workflow,
        script=spec.script.code if spec.script else None,
        reason=progress.reason,
        warnings=progress.warnings,
        output=progress.output if _may_see(viewer, spec, as_approver=False) else None,
        trace_id=spec.trace_id,
        user=spec.user,
        agent=spec.agent,
        created_at=timestamp(spec.created_at),
    )
