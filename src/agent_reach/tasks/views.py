"""Who may see or resume a task, and how much of it they are shown."""

import msgspec

from agent_reach.arguments.secret_fields import conceal
from agent_reach.auth import rights
from agent_reach.core.action import timestamp
from agent_reach.core.caller import Caller
from agent_reach.core.task import Task, TaskSpec
from agent_reach.pipeline.runtime import Runtime
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.options import Options


def may_see(viewer: Caller, spec: TaskSpec, *, as_approver: bool = True) -> bool:
    is_its_user = rights.is_its_user(viewer, spec)
    if viewer.agent:
        return viewer.agent.name == spec.agent and is_its_user
    return is_its_user or viewer.is_person_with("admin", *(spec.approver_roles if as_approver else ()))


def may_resume(person: Caller, spec: TaskSpec) -> bool:
    roles = spec.approver_roles or ("admin",)
    return person.is_person_with(*roles) or (not person.is_program and rights.is_its_user(person, spec))


def as_task(runtime: Runtime, viewer: Caller, stored: StoredTask, options: Options) -> Task:
    """The task as this viewer may see it. Approvers do not get the output, which holds other steps' results too."""
    spec = stored.spec
    progress = stored.progress
    placeholders = runtime.placeholders
    output = progress.output if may_see(viewer, spec, as_approver=False) else None
    return Task(
        task_id=spec.task_id,
        state=stored.state,
        steps=progress.steps,
        workflow=spec.workflow,
        script=spec.script.code if spec.script else None,
        reason=options.reason,
        warnings=progress.warnings,
        output=placeholders.shown(output, reveal=rights.is_its_caller(viewer, spec)),
        trace_id=spec.trace_id,
        user=spec.user,
        agent=spec.agent,
        created_at=timestamp(spec.created_at),
        input=conceal(placeholders.shown(spec.prompt or spec.input, reveal=False)),  # format 0007 kept it in clear
        effect=progress.effect,
        is_cancellable=stored.is_going_forward,
        cancelled_by=stored.cancel.by if stored.cancel else None,
        steering=[msgspec.structs.asdict(each) for each in stored.steering],
        options=options.details() if may_resume(viewer, spec) else [],
    )
