"""Puts placeholders in place of the secrets in a task's input and steps, since both are stored."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agent_reach.arguments.secret_fields import Values, conceal, texts_of
from agent_reach.core.budget import check_budget
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import leaves_of
from agent_reach.core.task import TaskSpec
from agent_reach.core.templates import Template
from agent_reach.credentials.sealing import NoKey
from agent_reach.credentials.secrets import MIN_LENGTH
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.secret_arguments import conceal_for, concealed
from agent_reach.results.placeholders import NotSendable, has_placeholders
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.workflow import MAX_ITEMS, Step, Workflow

#: A shorter value, such as the 1 of a `writeOnly` count, would match all over the input.
_MIN_SECRET = 3


def secret_inputs(workflow: Workflow, given: Any, snapshot: ConfigSnapshot) -> Values:
    """The values in this input with which a step would fill a secret argument, whatever they are called."""
    secrets: set[Any] = set()
    public: set[str] = set()
    for step in workflow.steps:
        for masked, found in _predicted_args(step, given, snapshot):
            secrets.update(each for each in leaves_of(found) if len(str(each)) >= _MIN_SECRET)
            public.update(texts_of(masked))
    if not secrets:
        return secrets
    # As in `Bearer {{ input.t }}`. But the name in `{{ input.name }}-1` is no secret if a step also sends it openly.
    spliced = "\n".join(texts_of([*secrets]))
    parts = {text for text in {*texts_of(given)} - public if len(text) >= MIN_LENGTH and text in spliced}
    return secrets | parts


def seal_spec(
    runtime: Runtime, spec: TaskSpec, workflow: Workflow | None, known: Values, secrets: tuple[str, ...]
) -> None:
    """Replaces the spec's secrets with encrypted placeholders. Raises NoKey.

    `known` are its `secret_inputs`. `secrets` may appear anywhere in the input or the prompt.
    """
    placeholders = runtime.placeholders
    if workflow and spec.definition:
        spec.input = conceal(spec.input, lambda _, value: placeholders.of(value), workflow.arguments.root, known)
        steps = zip(spec.definition["steps"], workflow.steps, strict=True)
        spec.definition = {**spec.definition, "steps": [_sealed_step(runtime, *each, known) for each in steps]}
    if secrets:
        spec.input, spec.prompt = placeholders.within([spec.input, spec.prompt], runtime.secrets.plus(secrets))
    if spec.definition and has_placeholders([spec.input, spec.definition]):
        spec.definition = {**spec.definition, "sealed": True}


def _sealed_step(runtime: Runtime, written: dict[str, Any], step: Step, known: Values) -> dict[str, Any]:
    """The step, with placeholders for the secrets that are written into it literally."""
    placeholders = runtime.placeholders
    sealed = dict(written)

    def seal(name: str, value: Any) -> Any:
        return value if any(Template(value).expressions()) else placeholders.of(value)

    if "args" in written:
        args = conceal_for(runtime.snapshot.registry.index.find(step.tool), written["args"], seal, runtime.snapshot)
        sealed["args"] = placeholders.within(args, runtime.secrets)
    if step.for_each and not step.for_each.reads():
        secrets = runtime.secrets.plus(texts_of([*known]), short_too=False)
        sealed["for_each"] = placeholders.within(written["for_each"], secrets)
    return sealed


def _predicted_args(step: Step, given: Any, snapshot: ConfigSnapshot) -> Iterator[tuple[Any, list[Any]]]:
    """Yields the step's arguments as far as the input decides them, masked, with the secrets found in them."""
    if step.args is None:
        return
    compiled = snapshot.registry.index.find(step.tool)
    items = None
    with suppress(ExpressionError):
        items = step.for_each({"input": given}) if step.for_each else None
    if not isinstance(items, list):
        items = [None]
    for item in items[: MAX_ITEMS if any(map(_may_read_item, step.args.expressions())) else 1]:
        check_budget()
        args = step.known_args({"input": given, "item": item})
        if isinstance(args, dict):
            yield concealed(args, compiled, snapshot)


def _may_read_item(expression: Expression) -> bool:
    """`@` and `*` may stand for the whole scope."""
    return any(mark in expression.source for mark in "@*") or any(path[0] == "item" for path in expression.reads())


async def masked_note(runtime: Runtime, note: str, stored: StoredTask) -> str:
    """Without the secrets of the task, or of the call at which it is paused."""
    spec = stored.spec
    action_id = stored.pause and stored.pause.action_id
    call = await runtime.records.action(action_id) if action_id else None
    secrets = resume(runtime, call).secrets if call else runtime.secrets
    with suppress(NoKey, NotSendable):
        _, own = runtime.placeholders.filled([spec.input, spec.prompt, spec.definition], withheld_too=True)
        secrets = secrets.plus(own)
    return secrets.text(note)
