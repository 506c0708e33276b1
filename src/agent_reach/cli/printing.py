"""What commands print. Text from models and other systems cannot move the cursor or recolour the terminal."""

from typing import Any

import msgspec
import typer

from agent_reach.core.action import warnings_of
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.terminal import STATUS_COLOURS, harmless


def show(text: str = "") -> None:
    typer.echo(harmless(text))


def show_json(value: Any) -> None:
    typer.echo(_json(value, indent=2))


def report(as_json: bool, document: dict[str, object], *lines: str) -> None:
    """Prints the document with `--json`, and else the lines."""
    if as_json:
        show_json(document)
        return
    for line in lines:
        show(line)


def show_call(call: dict[str, Any], *, in_full: bool = False) -> None:
    """`call` is an action's details. In full, it shows everything that a deciding person should see."""
    status = typer.style(call["status"], fg=STATUS_COLOURS.get(call["status"], "red"), bold=True)
    typer.echo(f"{status}  " + harmless("  ".join([call["tool"], call["action_id"], *call["flags"]])))
    lines = []
    if in_full:
        who = " for ".join(filter(None, [call["agent"], call["user"]])) or "the owner"
        lines += [f"asked by {who} at {call['created_at']}", f"args: {as_json_text(call['args'])}"]
        lines += warnings_of(call["earlier_writes"], Translator())
        lines += call["warnings"] if call["status"] == "pending" else []
        lines += [f"reason: {as_json_text(call['reason'])}"] if call["reason"] else []
        lines += ["script:", *(f"  {line}" for line in call["script"].split("\n"))] if call["script"] else []
    lines += [
        f"repaired {each['path'] or 'args'}: {as_json_text(each['from'])} → {as_json_text(each['to'])}"
        for each in call["repairs"]
    ]
    if in_full:
        lines += [f"{key}: {as_json_text(call[key])}" for key in ("decision", "resolution") if call[key]]
    for line in [*lines, *call["summary"].split("\n")]:
        show(f"  {line}")


def finish_with(call: dict[str, Any], as_json: bool, good: tuple[str, ...] = ("ok", "pending")) -> None:
    """Prints the call, and exits with 1 unless its status is a good one."""
    if as_json:
        show_json(call)
    else:
        show_call(call)
        show(f"  trace {call['trace_id']}")
    raise typer.Exit(0 if call["status"] in good else 1)


def as_json_text(value: Any) -> str:
    return _json(value, indent=0)


def _json(value: Any, indent: int) -> str:
    return msgspec.json.format(dumps(_encodable(value)), indent=indent)


def _encodable(value: Any) -> Any:
    """A path or a word of the command line may hold bytes that are not UTF-8."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
