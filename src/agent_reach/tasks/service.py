"""The task API that every door uses."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, get_args

from agent_reach.arguments.choices import told
from agent_reach.arguments.secret_fields import NO_VALUES, Values, conceal
from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.budget import MAX_CPU_S, TooCostly
from agent_reach.core.call import MAX_REASON, check_label
from agent_reach.core.caller import Caller, ExternalUser, scope_of
from agent_reach.core.errors import BadRequest, ConfigError, Conflict, Forbidden, NotFound, TooMany, did_you_mean
from agent_reach.core.ids import new_id, new_trace_id
from agent_reach.core.jsontext import encode, fingerprint, plain
from agent_reach.core.task import UNDER_WAY, How, State, Steer, Task, TaskSpec
from agent_reach.credentials.sealing import NoKey
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.secret_arguments import masked_repair
from agent_reach.results.placeholders import NotSendable, has_placeholders
from agent_reach.services.paging import MAX_PAGE, full_page
from agent_reach.services.records import MAX_WAIT_S
from agent_reach.services.sign_off import name_of
from agent_reach.store import steering
from agent_reach.store.sizes import MAX_PAGE_BYTES
from agent_reach.store.tasks import MAX_OPEN, MAX_OPEN_OF_AGENT, NewTask, StoredTask, TaskStore
from agent_reach.tasks import needs
from agent_reach.tasks.computing import Workers
from agent_reach.tasks.flow import first_progress
from agent_reach.tasks.needs import Need
from agent_reach.tasks.options import Options, options_of
from agent_reach.tasks.secret_inputs import masked_note, seal_spec, secret_inputs
from agent_reach.tasks.views import as_task, may_resume, may_see
from agent_reach.tasks.watching import TaskWatch
from agent_reach.tasks.workflow import Workflow

#: The JSON of a task's steps and input.
MAX_SPEC = 16 << 20
#: A larger task is masked for its viewer in a thread.
LARGE_TASK = 16 << 10
T = TypeVar("T")


class TaskService:
    """Starts, lists, resumes and cancels tasks on behalf of a caller.

    It only writes each request to the store. A `TaskRunner`, in this process or another, carries it out.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._store = TaskStore(runtime.journal)
        #: Set when there is something for the runner to look at.
        self.wake = asyncio.Event()
        self.watch = TaskWatch(self._store, runtime.background)
        self.workers = Workers()
        runtime.observers.append(self._wake_on_step)

    def _wake_on_step(self, action: Action) -> None:
        if action.origin and (action.escalated or action.task_id):
            self.wake.set()

    async def prepare(self, caller: Caller, build: Callable[[], T]) -> T:
        """Builds the specs of a caller's request in a thread, since its steps and input may be long."""
        try:
            return await self._runtime.fair_work.run(caller.key, build, is_long=True)
        except TooCostly:
            raise BadRequest(self._runtime.snapshot.say("too_costly", limit=MAX_CPU_S)) from None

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
        if len(encode(kept)) > MAX_SPEC:
            raise BadRequest(self._runtime.snapshot.say("task_too_large", mib=MAX_SPEC >> 20))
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
        (stored,) = await self._add([(spec, first_progress(spec), key)], [key] if key else [])
        is_replay = stored.spec.task_id != spec.task_id
        if is_replay and not await self.prepare(caller, partial(self._is_same, spec, stored.spec)):
            raise Conflict("this idempotency_key was used for another task")
        return await self._shown(caller, stored)

    async def start_once(self, specs: dict[str, TaskSpec], keys: list[str]) -> list[str]:
        """Starts each spec under its key, unless one of `keys` has started a task before. Gives the tasks' ids."""
        found = await self._add([(each, first_progress(each), key) for key, each in specs.items()], keys)
        return [each.spec.task_id for each in found]

    async def get(self, viewer: Caller, task_id: str, wait: float = 0) -> Task:
        """`wait` holds the answer until the task has ended or is paused."""
        deadline = time.monotonic() + min(wait, MAX_WAIT_S)
        check_label("task_id", task_id)
        if wait <= 0:
            return await self._shown(viewer, await self._find(viewer, task_id))
        with self.watch.watching(task_id) as changed:
            while (stored := await self._find(viewer, task_id)).state in UNDER_WAY:
                left = deadline - time.monotonic()
                if left <= 0 or not await self._runtime.background.pause(left, changed):
                    break
                changed.clear()
        return await self._shown(viewer, stored)

    async def page(
        self,
        viewer: Caller,
        state: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        max_bytes: float = MAX_PAGE_BYTES,
    ) -> tuple[list[Task], str | None]:
        """Newest first, and the cursor of the next page if there is one."""
        check_label("cursor", cursor)
        if state not in (None, *get_args(State)) or limit < 1:
            raise BadRequest(f"state must be one of {', '.join(get_args(State))}, and limit at least 1")
        limit = min(limit, MAX_PAGE)
        fetch = partial(self._store.page, viewer, state)
        page = await full_page(fetch, lambda each: may_see(viewer, each.spec), limit, max_bytes, cursor)
        return [await self._shown(viewer, each) for each in page.values], page.next

    async def resume(
        self,
        person: Caller,
        task_id: str,
        *,
        skip: bool = False,
        retry: bool = False,
        note: str | None = None,
        seen: str | None = None,
    ) -> Task:
        """`seen` is the `mark` of the task as the person saw it. If that has changed, so may what a resume would do."""
        say = self._runtime.snapshot.say
        check_label("note", note, MAX_REASON)
        if not (isinstance(skip, bool) and isinstance(retry, bool)) or (skip and retry):
            raise BadRequest(say("skip_or_retry"))
        if person.is_program:
            raise Forbidden(say("agent_resumes" if person.client is None else "access_token_decides"))
        stored = await self._find(person, task_id)
        if not may_resume(person, stored.spec):
            raise Forbidden(say("not_yours_to_resume"))
        if stored.pause is None:
            raise Conflict(say("not_paused", state=stored.state))
        options = await options_of(self._runtime, self.workers, stored)
        how: How = "skip" if skip else "retry" if retry else "resume"
        if seen not in (None, (await self._view(person, stored, options)).mark):
            raise Conflict(say("task_changed"))
        if how not in options.ways:
            raise Conflict(say(f"cannot_{how}" if options.ways else "cannot_resume", why=options.reason))
        steer = Steer(
            action=how,
            by=name_of(person),
            note=note and await masked_note(self._runtime, note, stored),
            step=stored.pause.step,
        )
        if not await steering.resume(self._runtime.journal.database, stored, person, steer):
            raise Conflict(say("task_changed"))
        self.wake.set()
        return await self.get(person, task_id)

    async def cancel(self, viewer: Caller, task_id: str) -> Task:
        """A step that waits is withdrawn, one that is being sent finishes, and a workflow's writes are undone."""
        say = self._runtime.snapshot.say
        stored = await self._find(viewer, task_id)
        if viewer.client is not None and not rights.is_its_caller(viewer, stored.spec):
            raise Forbidden(say("access_token_cancels"))
        steer = Steer(action="cancel", by=name_of(viewer))
        if not await steering.cancel(self._runtime.journal.database, task_id, viewer, steer):
            raise Conflict(say("task_ended"))
        self.wake.set()
        return await self.get(viewer, task_id)

    async def needs_of(self, call: Action) -> list[Need]:
        """What its task will read from the output of a call, which its viewer may resolve."""
        stored = await self._store.get(call.step_of) if call.step_of and not call.reference else None
        if not (stored and stored.spec.definition):
            return []
        index = self._runtime.snapshot.registry.index
        return await self.workers.inspect(stored.spec, partial(needs.of_call, call, stored, index))

    def why_full(self) -> str:
        return self._runtime.snapshot.say("too_many_tasks", limit=MAX_OPEN, of_agent=MAX_OPEN_OF_AGENT)

    async def _add(self, new: list[NewTask], keys: list[str]) -> list[StoredTask]:
        found = await self._store.add(new, keys)
        if found is None:
            raise TooMany(self.why_full())
        self.wake.set()
        return found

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

    def _is_same(self, one: TaskSpec, other: TaskSpec) -> bool:
        asked, kept = ((each.workflow or each.definition, each.input) for each in (one, other))
        return asked == kept or bool(self._decrypted(asked) == self._decrypted(kept))

    def _decrypted(self, value: Any) -> Any:
        """The value with its placeholders filled in, since an edit or an upgrade may change what counts as a secret."""
        with suppress(NoKey, NotSendable):
            return self._runtime.placeholders.filled(list(value), withheld_too=True)[0]
        return value

    async def _shown(self, viewer: Caller, stored: StoredTask) -> Task:
        return await self._view(viewer, stored, await options_of(self._runtime, self.workers, stored))

    async def _view(self, viewer: Caller, stored: StoredTask, options: Options) -> Task:
        view = partial(as_task, self._runtime, viewer, stored, options)
        return await self.workers.inspect(stored.spec, view) if stored.size > LARGE_TASK else view()

    async def _find(self, viewer: Caller, task_id: str) -> StoredTask:
        check_label("task_id", task_id)
        stored = await self._store.get(task_id)
        if stored is None or not may_see(viewer, stored.spec):
            raise NotFound(f"there is no task {task_id}")
        return stored
