"""Keeps a call's secret arguments out of its record, and gives them back whole when they are needed later."""

import re
from contextlib import suppress
from typing import Any

from agent_reach.arguments.digits import digits_given
from agent_reach.arguments.secret_fields import (
    NO_VALUES,
    Replace,
    conceal,
    conceal_misplaced,
    conceal_text,
    may_hold_secrets,
    names_secrets,
    texts_of,
)
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.budget import NeedsThread
from agent_reach.core.jsontext import decode, encode, plain
from agent_reach.core.secret_names import MASK
from agent_reach.credentials.sealing import NoKey
from agent_reach.credentials.secret_settings import url_passwords
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, Delegate

_ALL_STARS = re.compile(r"(?:\w+ )?\*{3,}")


def conceal_for(compiled: CompiledTool | None, args: Any, replace: Replace, snapshot: ConfigSnapshot) -> Any:
    """As `conceal`, for the arguments of this tool."""
    if compiled is None:
        return conceal(args, replace)
    known = NO_VALUES
    if isinstance(compiled.sender, Delegate):
        known = compiled.sender.secrets_among(args, snapshot)
        args = compiled.sender.conceal_within(args, replace, snapshot)
    if not (known or compiled.marks_secrets) and conceal(args) is args:  # the usual case, without a walk of the schema
        return args
    masked = conceal(args, replace, compiled.arguments.root, known)
    is_secret_as_a_whole = isinstance(args, dict) and not isinstance(masked, dict)
    return {name: replace(name, each) for name, each in args.items()} if is_secret_as_a_whole else masked


def concealed(args: Any, compiled: CompiledTool | None, snapshot: ConfigSnapshot) -> tuple[Any, list[Any]]:
    """The arguments with their secrets masked, and those secrets."""
    found = []

    def replace(name: str, value: Any) -> str:
        found.append(value)
        return MASK

    if isinstance(args, dict):
        return conceal_for(compiled, args, replace, snapshot), found
    # What could not be read as an object has no places, so a secret may stand anywhere in it.
    is_suspect = (compiled and _takes_secrets(compiled)) or may_hold_secrets(encode(args))
    return (replace("", args) if is_suspect and args is not None else args), found


def record(context: CallContext, args: Any) -> None:
    """Gives the action these arguments, masked, and masks their secrets in what it already holds."""
    action = context.action
    masked, found = concealed(args, context.compiled if context.has_tool else None, context.snapshot)
    if encode(args).find(b"://") >= 0:
        found += [each for text in texts_of(args) if "://" in text for each in url_passwords(text)]
    if found and isinstance(masked, dict):  # a secret number is one in the digits in which it was given too
        found += [text for name, text in digits_given(action.repairs, ()).items() if masked.get(name) == MASK]
    inherited = context.secrets
    if found:
        context.secrets = inherited.plus(texts_of(found))
        action.reason = action.reason and context.secrets.text(action.reason)
        # A short secret is not looked for in the other arguments, which a person must be able to read.
        inherited = inherited.plus(texts_of(found), short_too=False)
    action.args, action.repairs = inherited.scrub([masked, action.repairs])
    if action.args is not args and isinstance(args, dict):
        action.masked_args = tuple(name for name, value in args.items() if action.args.get(name) != value)
        action.repairs = [masked_repair(each, action.masked_args) for each in action.repairs]


def record_attempt(context: CallContext) -> None:
    """For a call that is refused before its arguments are read: the record still shows what was attempted."""
    if context.action.args is None:
        try:
            with suppress(ValueError):
                record(context, plain(context.call.args))
                record_refusal(context)
        except NeedsThread:
            context.action.args = None  # so that the next attempt masks them to the end
            raise


def record_refusal(context: CallContext) -> None:
    """After `record`, for arguments that never came to fit their schema."""
    action = context.action
    if context.has_tool and _takes_secrets(context.compiled) and isinstance(action.args, dict):
        masked = conceal_misplaced(action.args, context.compiled.arguments.root)
        names = tuple(name for name, value in action.args.items() if masked[name] != value)
        action.args = masked
        action.repairs = [masked_repair(each, names) for each in action.repairs]


def holds_mask(args: dict[str, Any], compiled: CompiledTool, snapshot: ConfigSnapshot) -> str | None:
    """The argument in which a model has copied a mask from an earlier result."""
    if b"***" not in encode(args):
        return None
    for name, value in args.items():
        secrets = texts_of(concealed({name: value}, compiled, snapshot)[1])
        if any(_ALL_STARS.fullmatch(each) for each in secrets):
            return name
        node = compiled.arguments.root.member(name)
        if compiled.tool.writes and not (node and node.options) and any(map(_is_mask, texts_of(value))):
            return name
    return None


def seal(context: CallContext) -> None:
    """Puts the whole arguments in the action, encrypted, if this node has a key."""
    action = context.action
    if action.masked_args:
        content = encode([context.args, context.secrets.of_the_call])
        with suppress(NoKey):
            action.sealed = context.runtime.sealer.seal_as_text(content, action.action_id)


def unseal(context: CallContext) -> None:
    """For a stored action. Without the key, the context keeps the masked arguments."""
    action = context.action
    if action.sealed:
        with suppress(NoKey):
            context.args, secrets = decode(context.runtime.sealer.open_text(action.sealed, action.action_id))
            context.secrets = context.secrets.plus(secrets)


def lacks_arguments(context: CallContext) -> bool:
    """Whether a secret that the caller gave is only a mask here. A bound one can be made again."""
    action = context.action
    given = (name for name in action.masked_args if not (context.has_tool and name in context.compiled.tool.bind))
    return any(context.args.get(name) == action.args.get(name) for name in given)


def _takes_secrets(compiled: CompiledTool) -> bool:
    """Or may pass its arguments on to a tool that does."""
    passes_on = isinstance(compiled.sender, Delegate) or compiled.tool.name == "reach_call"
    return passes_on or compiled.marks_secrets or names_secrets(encode(compiled.arguments.schema.document))


def _is_mask(text: str) -> bool:
    """Alone, or as the value of a field in XML, JSON or an address."""
    fields: list[Any] = []
    if MASK in text:
        conceal_text(text, lambda _, value: fields.append(value))
    return text in (MASK, f"Bearer {MASK}") or MASK in (*fields, *url_passwords(text))


def masked_repair(repair: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    """A repair of a masked argument, or of all the arguments at once, would show the secret as it was given."""
    path = repair["path"]
    is_within = any(path == name or path.startswith((f"{name}.", f"{name}[")) for name in names)
    if repair.get("kind") in ("name", "dropped") or not (is_within or (names and not path)):
        return repair
    return {**repair, "from": None if repair["from"] is None else MASK, "to": MASK}
