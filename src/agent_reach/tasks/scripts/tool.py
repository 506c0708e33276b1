"""The built-in tool `reach_run`."""

import secrets
from typing import TYPE_CHECKING, Any

from agent_reach.arguments.secret_fields import Replace
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.task import Script, TaskSpec
from agent_reach.credentials.sealing import NoKey
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.tasks.as_tool import TaskSender
from agent_reach.tasks.scripts import limits, source
from agent_reach.tasks.scripts.sandboxes import can_run_scripts

if TYPE_CHECKING:
    from agent_reach.tasks.service import TaskService

NAME = "reach_run"


class _ScriptSender(TaskSender):
    """The sender of `reach_run`. It starts a task that runs the script."""

    caller_wait_s = 300

    def conceal_within(self, args: Any, replace: Replace, snapshot: ConfigSnapshot) -> Any:
        code = args.get("code") if isinstance(args, dict) else None
        if not isinstance(code, str):
            return args
        if len(code) > limits.MAX_CODE:  # it is refused, and is too long to be searched
            return {**args, "code": replace("code", code)}
        found = Secrets().plus(source.secrets_in(code, snapshot))
        masked = found.replace_in(code, lambda secret: str(replace("", secret)))
        return args if masked == code else {**args, "code": masked}

    def spec_for(self, context: CallContext) -> TaskSpec:
        say = context.snapshot.say
        if context.call.origin:
            raise Stop("denied", say("script_nested"), stage="task")
        code = source.tidied(context.args["code"])
        if line := source.line_of_forgotten_await(code):
            raise Stop("param_error", say("script_at_line", line=line, why=say("script_no_await")), stage="task")
        spec = self.service.blank_spec(context.call.caller, context.action.session)
        shown = source.tidied(context.action.args["code"])
        known = context.secrets.of_the_call
        try:
            sealed = context.runtime.placeholders.of([code, known]) if known or shown != code else None
        except NoKey:
            raise Stop("error", say("no_key"), stage="task", code="no_key") from None
        timezone = str(context.snapshot.now().tzinfo)
        spec.script = Script(
            code=shown, sealed=sealed, now=spec.created_at, timezone=timezone, seed=secrets.randbits(48)
        )
        return spec


def script_tools(service: "TaskService", snapshot: ConfigSnapshot) -> list[CompiledTool]:
    """`reach_run`, if scripts are on and their extra is installed."""
    if not (snapshot.settings.scripts.enabled and can_run_scripts()):
        return []
    code = {"type": "string", "minLength": 1, "maxLength": limits.MAX_CODE}
    declaration = {
        "name": NAME,
        "description": snapshot.say("script_about", calls=limits.MAX_CALLS),
        "input_schema": {"type": "object", "properties": {"code": code}, "required": ["code"]},
        "risk": "write",  # so that no client takes it for harmless; each of its calls has its own gate
        "gate": "none",
    }
    builder = snapshot.builder.without_defaults()
    return [builder.build(declaration, "the gateway", sender=_ScriptSender(service), builtin=True)]
