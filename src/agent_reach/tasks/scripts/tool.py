"""The built-in tool `reach_run`."""

from secrets import randbits
from typing import TYPE_CHECKING, Any

from agent_reach.arguments.secret_fields import Replace
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.errors import ConfigError
from agent_reach.core.task import Script, TaskSpec
from agent_reach.credentials.sealing import NoKey
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.tasks.as_tool import TaskSender
from agent_reach.tasks.scripts import limits, syntax
from agent_reach.tasks.scripts.sandboxes import can_run_scripts
from agent_reach.tasks.scripts.secret_literals import masked_code

if TYPE_CHECKING:
    from agent_reach.tasks.service import TaskService


class _ScriptSender(TaskSender):
    """The sender of `reach_run`. It starts a task that runs the script."""

    caller_wait_s = 300

    def conceal_within(self, args: Any, replace: Replace, snapshot: ConfigSnapshot) -> Any:
        code = args.get("code") if isinstance(args, dict) else None
        if not isinstance(code, str):
            return args
        if len(code) > limits.MAX_CODE:  # it is refused, and is too long to be searched
            return {**args, "code": replace("code", code)}
        code = syntax.tidied(code)
        masked = masked_code(code, snapshot)
        for secret in (*masked.sent, *masked.named):
            replace("", secret)
        return args if masked.code == code else {**args, "code": masked.code}

    def spec_for(self, context: CallContext) -> TaskSpec:
        say = context.snapshot.say
        action = context.action
        if context.call.origin:
            raise Stop("denied", say("script_nested"), stage="task")
        code = syntax.tidied(context.args["code"])
        if line := syntax.line_of_forgotten_await(code):
            raise Stop("param_error", say("script_at_line", line=line, why=say("script_no_await")), stage="task")
        spec = self.service.blank_spec(context.call.caller, action.session)
        masked = masked_code(code, context.snapshot)
        # What is only named like a secret may be any word, so it is not looked for in the script's outputs.
        inherited = [each for each in context.call.secrets if each not in (*masked.sent, *masked.named)]
        action.script = context.runtime.secrets.plus(inherited).text(masked.code)
        action.sealed = None
        known = [*masked.sent, *inherited]
        try:
            sealed = context.runtime.placeholders.of([code, known]) if known or action.script != code else None
        except NoKey:
            raise Stop("error", say("no_key"), stage="task", code="no_key") from None
        zone = str(context.snapshot.now().tzinfo)
        spec.script = Script(code=action.script, sealed=sealed, now=spec.created_at, timezone=zone, seed=randbits(48))
        return spec


def script_tools(service: "TaskService", snapshot: ConfigSnapshot) -> list[CompiledTool]:
    """`reach_run`, if scripts are on and their extra is installed."""
    settings = snapshot.settings.scripts
    if settings.enabled and "enabled" in settings.model_fields_set and not can_run_scripts():
        raise ConfigError('scripts: needs the extra "scripts"; in the clone, run pip install ".[scripts]"')
    if not (settings.enabled and can_run_scripts()):
        return []
    code = {"type": "string", "minLength": 1, "maxLength": limits.MAX_CODE}
    declaration = {
        "name": "reach_run",
        "description": snapshot.say("script_about", calls=limits.MAX_CALLS),
        "input_schema": {"type": "object", "properties": {"code": code}, "required": ["code"]},
        "risk": "write",  # so that no client takes it for harmless; each of its calls has its own gate
        "gate": "none",
    }
    builder = snapshot.builder.without_defaults()
    return [builder.build(declaration, "the gateway", sender=_ScriptSender(service), builtin=True)]
