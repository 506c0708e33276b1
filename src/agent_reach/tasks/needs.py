"""The fields that the rest of a task reads from a step's output. A person who resolves that step is asked for them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.registry import Index
from agent_reach.core.action import Action
from agent_reach.core.expressions import Expression, value_at_path
from agent_reach.core.templates import Template
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.workflow import Step, Workflow

Path = tuple[str, ...]
_JSON_TYPES = {str: "string", bool: "boolean", list: "array", dict: "object", type(None): "any"}


@dataclass(frozen=True, slots=True)
class Need:
    """One field of a step's output. An empty path is the whole output."""

    path: Path
    #: The JSON type that is expected, if that is known. A condition's is `any`, since nothing repairs what it reads.
    type: str | None
    #: Without it, what reads it is sure to fail or to send something else than was meant.
    is_required: bool
    #: The later steps that read it, and whether the step's compensation does.
    steps: tuple[str, ...] = ()
    is_for_undoing: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def is_met_by(self, output: Any) -> bool:
        return value_at_path(output, self.path) is not None


def of_call(call: Action, stored: StoredTask, index: Index) -> list[Need]:
    """What a workflow's task may yet read from one of its calls."""
    needs = of_compensation(call, index)
    if (step_id := _step_of(stored, call)) and stored.is_going_forward:
        to_come = [step["id"] for step in stored.progress.steps if step["status"] not in ("ok", "skipped")]
        needs = of_later_steps(Workflow.parse(stored.spec.definition), step_id, index, to_come) + needs
    return _merged(needs)


def of_later_steps(workflow: Workflow, step_id: str, index: Index, to_come: Collection[str]) -> list[Need]:
    """What the steps that are still to come, and the workflow's own output, read from one of its calls."""
    source = next(step for step in workflow.steps if step.id == step_id)
    needs = [need for step in workflow.steps if step.id in to_come for need in _of_step(step, source, index)]
    for expression in workflow.output.expressions() if workflow.output else ():
        needs += [Need(path, None, is_required=False) for path in _paths(expression, source) if path]
    return _merged(needs)


def of_compensation(action: Action, index: Index) -> list[Need]:
    compiled = index.tool_that_took(action)
    reference = compiled and compiled.tool.compensation
    if not reference:
        return []
    target = index.find(reference.tool)
    if reference.args is None:  # it takes what its schema names from the arguments, and then from the output
        names = target.arguments.root.properties.keys() - (action.args or {}).keys() if target else set()
        needs = [_argument_need((name,), name, target) for name in sorted(names)]
        needs = [need for need in needs if target and need.name not in target.tool.bind]
    else:
        needs = [need for name, each in reference.args.items() for need in _of_argument(name, each, "output", target)]
    return _merged([replace(need, is_for_undoing=True) for need in needs])


def lacking(needs: list[Need], output: Any) -> list[str]:
    return [need.name or "output" for need in needs if need.is_required and not need.is_met_by(output)]


def json_type(value: Any) -> str:
    return _JSON_TYPES.get(type(value), "number")


def _merged(needs: list[Need]) -> list[Need]:
    """One for each path."""
    by_path: dict[Path, Need] = {}
    for need in needs:
        known = by_path.setdefault(need.path, need)
        by_path[need.path] = Need(
            need.path,
            known.type or need.type,
            known.is_required or need.is_required,
            tuple(dict.fromkeys([*known.steps, *need.steps])),
            known.is_for_undoing or need.is_for_undoing,
        )
    return list(by_path.values())


def _step_of(stored: StoredTask, call: Action) -> str | None:
    """A step shows only its latest call, and none until its flow has heard of it. Then the call's tool tells."""
    steps = stored.progress.steps
    declared = (stored.spec.definition or {})["steps"]
    by_call = (step["id"] for step in steps if step["action_id"] == call.action_id)
    begun = (
        step["id"]
        for step, its in zip(steps, declared, strict=True)
        if its["tool"] == call.tool and step["status"] != "waiting"
    )
    return next(by_call, None) or next(reversed(list(begun)), None)


def _of_step(step: Step, source: Step, index: Index) -> Iterator[Need]:
    target = index.find(step.tool)
    goes_over_it = bool(source.for_each and step.for_each and step.for_each.source.strip('" ') == source.id)
    name = "item" if goes_over_it else source.id
    needs: list[Need] = []
    for argument, template in step.each_argument.items():
        if goes_over_it or not source.for_each:
            needs += _of_argument(argument, template, name, target)
        else:
            paths = [path for each in template.expressions() for path in _paths(each, source)]
            needs += [Need(path, None, is_required=False) for path in paths]
    for condition in filter(None, [step.when, step.until.when if step.until else None]):
        compared = {path[1:]: value for path, value in condition.comparisons() if path[0] == name}
        paths = _below(condition, name) if goes_over_it else _paths(condition, source)
        needs += [Need(path, json_type(compared.get(path)), False) for path in paths]
    if step.for_each and not goes_over_it:
        is_list = not source.for_each
        needs += [Need(path, "array" if is_list else None, is_list) for path in _paths(step.for_each, source)]
    is_sure_to_run = not (step.when or step.optional)
    for need in needs:
        yield replace(need, steps=(step.id,), is_required=need.is_required and is_sure_to_run)


def _of_argument(argument: str | None, template: Template, name: str, target: CompiledTool | None) -> Iterator[Need]:
    """What an argument's template reads below `name`."""
    for expression in template.expressions():
        for path in _below(expression, name):
            is_whole_value = isinstance(template.source, str) and not template.splices
            need = _argument_need(path, argument, target)
            is_required = (need.is_required or template.splices) and not expression.has_default
            yield Need(path, need.type if is_whole_value and expression.is_path else None, is_required)


def _argument_need(path: Path, argument: str | None, target: CompiledTool | None) -> Need:
    """An argument that a `dangerous` tool does without may be its filter."""
    if target is None or argument is None:
        return Need(path, None, is_required=False)
    root = target.arguments.root
    node = root.properties.get(argument)
    types = [each.replace("integer", "number") for each in node.types if each != "null"] if node else []
    is_required = argument in root.required and argument not in root.defaults
    return Need(path, types[0] if len(types) == 1 else None, is_required or target.is_capped)


def _paths(expression: Expression, source: Step) -> list[Path]:
    """The output of a step with `for_each` is a list, and each of its calls gives one item."""
    return sorted(expression.reads_of_items(source.id)) if source.for_each else _below(expression, source.id)


def _below(expression: Expression, name: str) -> list[Path]:
    return sorted(path[1:] for path in expression.reads() if path[0] == name)
