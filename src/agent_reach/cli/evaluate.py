"""The `eval` command, which scores search and the model's choice of tools."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsAgent, AsJson, AsUser, ConfigPath, with_gateway
from agent_reach.cli.printing import show, show_json

if TYPE_CHECKING:
    from agent_reach.app.gateway import Gateway
    from agent_reach.core.caller import Caller
    from agent_reach.evaluation.scores import CaseOutcome, Scores

commands = typer.Typer()


@commands.command("eval")
def evaluate(
    file: Annotated[Path, typer.Argument(help="Cases {query, tools}: JSON lines, or a JSON or YAML list.")],
    baseline: Annotated[Path | None, typer.Option(help="What --json printed earlier. A drop exits with 1.")] = None,
    worst: Annotated[int, typer.Option(min=0, help="How many misses to list.")] = 10,
    model: Annotated[bool, typer.Option(help="Also score the configured model, with one request a case.")] = True,
    config: ConfigPath = DEFAULT_CONFIG,
    user: AsUser = None,
    agent: AsAgent = None,
    as_json: AsJson = False,
) -> None:
    """Score search, and the model if there is one, on questions whose right tools are known. No tool is called."""
    from agent_reach.evaluation.baseline import drops, read_baseline
    from agent_reach.evaluation.cases import read_cases
    from agent_reach.evaluation.runs import search_cases
    from agent_reach.evaluation.scores import misses, score

    before = read_baseline(baseline) if baseline else {}

    async def work(gateway: "Gateway", caller: "Caller") -> list["CaseOutcome"]:
        cases = read_cases(file, gateway.snapshot.registry.index, caller)
        ask = model and gateway.snapshot.settings.model is not None
        # The first search loads the embedding model, which may draw a bar of its own.
        first = await search_cases(gateway, caller, cases[:1], ask_model=ask)
        with _progress(len(cases)) as advance:
            advance()
            return first + await search_cases(gateway, caller, cases[1:], advance, ask)

    outcomes = with_gateway(config, user, agent, work)
    scores = score(outcomes)
    missed = misses(outcomes)
    dropped = drops(scores, before)
    listed = [_miss(each) for each in missed[:worst]]
    if as_json:
        show_json({"cases": len(outcomes), **scores, "missed": len(missed), "misses": listed, "drops": dropped})
    else:
        show(f"{len(outcomes)} case{'' if len(outcomes) == 1 else 's'}, {len(missed)} missed")
        _show_scores(scores, before)
        _show_misses(listed)
    for drop in dropped:
        typer.echo(
            f"{drop['figure']} fell from {_format_score(drop['baseline'])} to {_format_score(drop['now'])}", err=True
        )
    raise typer.Exit(1 if dropped else 0)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Searching", total=total)
        yield lambda: bar.advance(task)


def _miss(outcome: "CaseOutcome") -> dict[str, Any]:
    case = outcome.case
    miss = {"at": case.place, "query": case.query, "tools": case.tools, "found": outcome.found, "match": outcome.match}
    choice = outcome.choice
    return {**miss, "chosen": choice.tools, "right_arguments": choice.right_arguments} if choice else miss


def _format_score(value: float | None) -> str:
    return "none" if value is None else f"{value:.4f}"


def _show_scores(scores: "Scores", before: dict[str, float]) -> None:
    for name, value in scores.items():
        if value is not None:
            show(f"  {name:9} {_format_score(value)}" + (f"  ({value - before[name]:+.4f})" if name in before else ""))


def _show_misses(listed: list[dict[str, Any]]) -> None:
    if listed:
        show("\nThe worst misses:")
    for miss in listed:
        show(f"  {miss['at']}: {json.dumps(miss['query'][:200], ensure_ascii=False)}")
        show(f"    wanted {', '.join(miss['tools']) or 'no match'}")
        show(f"    found  {', '.join(miss['found']) or 'nothing'}{'' if miss['match'] else ' (no match)'}")
        if "chosen" in miss:
            remark = " (with other arguments)" if miss["right_arguments"] is False else ""
            show(f"    chosen {', '.join(miss['chosen']) or 'nothing'}{remark}")
