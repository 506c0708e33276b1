"""Turns a message into tasks, or into the reason why it starts none."""

from functools import partial
from typing import Any

from agent_reach.arguments.secret_fields import conceal
from agent_reach.channels.shared.subscribing import Delivery
from agent_reach.config.starters import Trigger
from agent_reach.core.decoding import NotText, decode_text
from agent_reach.core.errors import Forbidden, ReachError
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import decode_in_pieces, plain
from agent_reach.core.task import TaskSpec
from agent_reach.core.text import excerpt
from agent_reach.credentials.secret_settings import secrets_in
from agent_reach.pipeline.runtime import Runtime
from agent_reach.results.masking import hidden_texts
from agent_reach.store.backlog import ReadyTask
from agent_reach.store.starters import RefusedMessage
from agent_reach.store.subscriptions import Arrival
from agent_reach.tasks.firing import spec_to_start
from agent_reach.tasks.flow import first_progress
from agent_reach.tasks.service import TaskService
from agent_reach.tasks.subscriptions.declared import DeclaredSubscription

MAX_DETAIL = 300
MAX_ID = 200
#: How much of a message that is not JSON is searched for secrets, of which `MAX_DETAIL` characters are kept.
_SEARCHED = 8192


class _Unusable(Exception):
    """A message cannot start a task. Its arguments are the key of a sentence, and a masked detail."""


class Intake:
    """Shows each message to each of a subscription's triggers. Nothing in a message makes it raise."""

    def __init__(self, runtime: Runtime, service: TaskService) -> None:
        self._runtime = runtime
        self._service = service

    async def judge(self, declared: DeclaredSubscription, delivery: Delivery, arrival: Arrival) -> None:
        """Adds the message's tasks and refusals to `arrival`."""
        judge = partial(self._judge, declared, delivery, arrival)
        await self._runtime.fair_work.run(declared.id, judge, is_long=True)
        delivery.is_refused = bool(arrival.refusals) and not arrival.tasks

    def _judge(self, declared: DeclaredSubscription, delivery: Delivery, arrival: Arrival) -> None:
        try:
            event = self._event(delivery)
        except _Unusable as problem:
            arrival.refusals.append(self._refusal(delivery, declared.events, *problem.args))
            return
        scope = {"event": event, "event_id": delivery.message_id or delivery.position or arrival.key}
        for trigger in declared.triggers:
            try:
                if spec := self._spec(trigger, scope):
                    key = f"{declared.id}:{arrival.key}:{len(arrival.tasks)}"
                    arrival.tasks.append(ReadyTask(key, spec, first_progress(spec)))
            except _Unusable as problem:
                arrival.refusals.append(self._refusal(delivery, trigger.event, *problem.args))

    def _event(self, delivery: Delivery) -> Any:
        if delivery.fault:
            raise _Unusable(delivery.fault, "")
        try:
            text = decode_text(delivery.body)
        except NotText:
            raise _Unusable("not_json", "") from None
        try:
            return plain(decode_in_pieces(text))
        except ValueError as error:
            start = self._runtime.secrets.text(text[:_SEARCHED])
            # Broken JSON may hold a secret in any shape, so only its fault is kept.
            said = str(error) if start.lstrip().startswith(("{", "[")) else start
            raise _Unusable("not_json", self._runtime.secrets.plus_all(secrets_in(start)).text(said)) from None

    def _spec(self, trigger: Trigger, scope: dict[str, Any]) -> TaskSpec | None:
        try:
            return spec_to_start(self._service, self._runtime.snapshot, trigger, scope)
        except (ReachError, ExpressionError) as error:
            secrets = self._runtime.secrets.plus_all(hidden_texts(conceal(scope), scope))
            raise _Unusable(_reason_of(error), secrets.text(str(error))) from None
        except Exception as error:
            self._runtime.report(f"the trigger {trigger.event} failed on a message", error)
            raise _Unusable("failed", "") from None

    def _refusal(self, delivery: Delivery, event: str, reason: str, detail: str) -> RefusedMessage:
        name = self._runtime.secrets.text(delivery.position or delivery.message_id or "")
        return RefusedMessage(
            delivery.received_at, event, reason, excerpt(detail, MAX_DETAIL), excerpt(name, MAX_ID) or None
        )


def _reason_of(error: ReachError | ExpressionError) -> str:
    """What the log and the audit chain say in place of the error's words, which may quote the message."""
    if isinstance(error, ExpressionError):
        return "bad_expression"
    return "no_access" if isinstance(error, Forbidden) else "bad_input"
