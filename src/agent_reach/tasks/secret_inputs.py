"""Puts placeholders in place of the secrets in a task's input and steps, since both are stored."""

from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.repair import Arguments
from agent_reach.arguments.secret_fields import Paths, conceal
from agent_reach.core.task import Plan
from agent_reach.core.templates import Template
from agent_reach.pipeline.pipeline import Pipeline
from agent_reach.pipeline.secret_arguments import conceal_for
from agent_reach.pipeline.setup import Setup
from agent_reach.results.placeholders import Placeholders, has_placeholders
from agent_reach.results.secrets import Secrets
from agent_reach.tasks.workflow import Step, Workflow


def secret_inputs(workflow: Workflow, setup: Setup) -> Paths:
    """The places in its input from which a step fills a secret argument, whatever they are called."""
    return {path for step in workflow.steps for path in _inputs_read(step, setup)}


def seal_plan(pipeline: Pipeline, plan: Plan, workflow: Workflow | None, secrets: tuple[str, ...]) -> None:
    """`secrets` may stand anywhere in the input or the prompt. Raises NoKey."""
    placeholders = pipeline.placeholders
    if workflow and plan.definition:
        plan.input = _sealed_input(plan.input, workflow, pipeline.setup, placeholders)
        plan.definition = _sealed_definition(plan.definition, pipeline.setup, pipeline.secrets, placeholders)
    if secrets:
        plan.input, plan.prompt = placeholders.within([plan.input, plan.prompt], pipeline.secrets.plus(secrets))
    if plan.definition and has_placeholders([plan.input, plan.definition]):
        plan.definition = {**plan.definition, "sealed": True}


def _sealed_input(given: Any, workflow: Workflow, setup: Setup, placeholders: Placeholders) -> Any:
    def seal(name: str, value: Any) -> Any:
        return value if has_placeholders(value) else placeholders.of(value)

    given = conceal(given, seal, Arguments(workflow.input_schema or {}).root, secret_inputs(workflow, setup))
    for step in workflow.steps:  # one that takes the whole input marks it by its tool's schema
        if step.args and isinstance(step.args.source, str) and step.args.reads() == {("input",)}:
            given = conceal_for(setup.registry.index.find(step.tool), given, seal, setup)
    return given


def _sealed_definition(definition: dict[str, Any], setup: Setup, secrets: Secrets, placeholders: Placeholders) -> Any:
    """For secrets that are written into a step's `args`."""

    def seal(name: str, value: Any) -> Any:
        return value if any(Template(value).expressions()) else placeholders.of(value)

    steps = []
    for step in definition["steps"]:
        args = conceal_for(setup.registry.index.find(str(step["tool"])), step.get("args"), seal, setup)
        args = placeholders.within(args, secrets)
        steps.append({**step, "args": args} if "args" in step else step)
    return {**definition, "steps": steps}


def _inputs_read(step: Step, setup: Setup) -> Iterator[tuple[str, ...]]:
    templates: list[Any] = []
    if step.args:
        entry = setup.registry.index.find(step.tool)
        conceal_for(entry, step.args.source, lambda _, source: templates.append(source), setup)
    lists = step.for_each.reads() if step.for_each else set()
    for path in (path for source in templates for path in Template(source).reads()):
        whole_paths = [(*each, *path[1:]) for each in lists] if path[0] == "item" else [path]
        yield from (each[1:] for each in whole_paths if each[0] == "input" and len(each) > 1)
