"""Commands for tasks. They leave each request in the store, and a running gateway carries it out."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsAgent, AsJson, AsUser, ConfigPath, with_gateway
from agent_reach.cli.printing import show, show_json

if TYPE_CHECKING:
    from agent_reach.app.gateway import Gateway
    from agent_reach.core.caller import Caller
    from agent_reach.core.task import Task

commands = typer.Typer()
task = typer.Typer(no_args_is_help=True)
commands.add_typer(task, name="task", help="Start, see and steer tasks.")
TaskId = Annotated[str, typer.Argument(metavar="ID")]


@task.command()
def start(
    workflow: str,
    given: Annotated[str, typer.Argument(metavar="[JSON]")] = "{}",
    idempotency_key: str | None = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Start a workflow. A running gateway carries it out."""

    async def work(gateway: "Gateway", caller: "Caller") -> "Task":
        return await gateway.tasks.start(
            caller, gateway.tasks.spec(caller, workflow=workflow, given=given), idempotency_key
        )

    _show(with_gateway(config, user, agent, work), as_json)


@task.command("list")
def list_tasks(
    state: str | None = None,
    limit: int = 50,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """List tasks, newest first."""
    tasks, following = with_gateway(
        config, user, agent, lambda gateway, caller: gateway.tasks.page(caller, state, limit, max_bytes=math.inf)
    )
    if as_json:
        show_json({"tasks": [each.details() for each in tasks], "next": following})
        return
    for each in tasks:
        show(f"{each.task_id}  {each.created_at}  {each.state:12}  {_name_of(each)}")
    if not tasks:
        show("There are no tasks.")


@task.command("show")
def show_task(
    task_id: TaskId,
    wait: Annotated[float, typer.Option(help="Seconds to wait for it to end or pause.")] = 0,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Show a task and its steps."""
    _show(with_gateway(config, user, agent, lambda gateway, caller: gateway.tasks.get(caller, task_id, wait)), as_json)


@task.command()
def resume(
    task_id: TaskId,
    skip: Annotated[bool, typer.Option("--skip", help="Pass over a write that you have undone by hand.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Send again a step that did not happen.")] = False,
    note: str | None = None,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Let a paused task go on. `task show` says beforehand what that will do."""

    async def work(gateway: "Gateway", caller: "Caller") -> "Task":
        return await gateway.tasks.resume(caller, task_id, skip=skip, retry=retry, note=note)

    _show(with_gateway(config, user, agent, work), as_json)


@task.command()
def cancel(
    task_id: TaskId,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Stop a task. A workflow undoes what it has done; a script does not."""
    _show(with_gateway(config, user, agent, lambda gateway, caller: gateway.tasks.cancel(caller, task_id)), as_json)


def _name_of(found: "Task") -> str:
    return found.workflow or ("(a script)" if found.script else "")


def _show(found: "Task", as_json: bool) -> None:
    if as_json:
        show_json(found.details())
        return
    show(f"{found.state}  {found.task_id}  {_name_of(found)}")
    for step in found.steps:
        show(f"  {step['status']:14} {step.get('tool', step['id'])}  {step['action_id'] or ''}")
    for line in filter(None, [found.reason, *found.warnings]):
        show(f"  {line}")
    for steer in found.steering:
        done = " ".join(filter(None, [steer["action"], steer["step"], "by", steer["by"]]))
        show(f"  {steer['at']}  {done}  {steer['note'] or ''}")
