"""Tracks the secrets that a model gave or was shown. A conversation that holds any is stored encrypted."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from agent_reach.agent.history import History
from agent_reach.arguments import loose_json
from agent_reach.arguments.secret_fields import texts_of
from agent_reach.auth import rights
from agent_reach.catalog import fuzzy_names
from agent_reach.catalog.formats.base import ToolCall
from agent_reach.core.caller import Caller
from agent_reach.core.jsontext import decoder, dumps, encode
from agent_reach.credentials.sealing import NoKey
from agent_reach.credentials.secrets import MAX_OF_A_CALL
from agent_reach.pipeline import secret_arguments
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.runtime import Runtime

log = logging.getLogger("agent_reach")
_load = decoder(History)


def masked_arguments(snapshot: ConfigSnapshot, caller: Caller, call: ToolCall) -> tuple[Any, list[str]]:
    """A call's arguments as a record may show them, and the secrets among them."""
    args = _parsed(call.args)
    if call.name == "reach_call" and isinstance(args, dict):
        inner, found = _masked(snapshot, caller, str(args.get("tool")), _parsed(args.get("args")))
        return ({**args, "args": inner} if found else call.args), found
    masked, found = _masked(snapshot, caller, call.name, args)
    return (masked if found else call.args), found


def remember(history: History, secrets: Iterable[str]) -> None:
    """Adds secrets to the history, the latest first."""
    fresh = [each for each in secrets if each not in history.secrets]
    history.secrets = [*fresh, *history.secrets][:MAX_OF_A_CALL]


def as_stored(runtime: Runtime, key: str, history: History) -> str:
    """What a server sent with a turn cannot be masked, so one of the gateway's secrets in that counts too."""
    body = dumps(history)
    if not history.secrets and runtime.secrets.text(body) == body:
        return body
    try:
        return dumps(History(sealed=runtime.sealer.seal_as_text(encode(history), key)))
    except NoKey:
        log.warning("a conversation that holds a secret is not kept, since there is no key: set REACH_SECRET_KEY")
        return dumps(History())


def from_stored(runtime: Runtime, key: str, body: str) -> History:
    history = _load(body)
    try:
        return _load(runtime.sealer.open_text(history.sealed, key)) if history.sealed else history
    except NoKey:
        log.warning("a conversation begins anew, since it was kept under another REACH_SECRET_KEY")
        return History()


def _masked(snapshot: ConfigSnapshot, caller: Caller, name: str, args: Any) -> tuple[Any, list[str]]:
    index = snapshot.registry.index
    threshold = snapshot.settings.semantic_router.threshold
    compiled = index.find(name) or fuzzy_names.guess(index, name[:200], threshold, partial(rights.may_call, caller))
    masked, found = secret_arguments.concealed(args, compiled, snapshot)
    return masked, list(texts_of(found))


def _parsed(args: Any) -> Any:
    with suppress(ValueError):
        return loose_json.parse(args) if isinstance(args, str) else args
    return args
