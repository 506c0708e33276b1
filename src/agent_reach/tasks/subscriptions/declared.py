"""The subscriptions that a configuration asks for: one for each source, however many triggers name it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent_reach.channels.base import Context
from agent_reach.channels.plugins import Channels
from agent_reach.channels.shared.subscribing import Subscribable, TriggerSource
from agent_reach.config.starters import Trigger
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.model import within
from agent_reach.pipeline.config_snapshot import ConfigSnapshot


@dataclass(frozen=True, slots=True)
class DeclaredSubscription:
    """A source and the triggers that each see all its messages."""

    #: The same on every node, and after an edit that leaves it reading the same messages.
    id: str
    source: TriggerSource
    triggers: tuple[Trigger, ...]
    #: Its address, with any known secret masked.
    label: str
    max_open: int

    @property
    def events(self) -> str:
        return ", ".join(dict.fromkeys(trigger.event for trigger in self.triggers))


def bind_sources(triggers: Sequence[Trigger], channels: Channels, context: Context) -> dict[int, TriggerSource]:
    """Each trigger's source, by the trigger's index. Raises ConfigError."""
    sources: dict[int, TriggerSource] = {}
    for index, trigger in enumerate(triggers):
        if trigger.source is None:
            continue
        context.secrets.add_from(trigger.source)
        with within(f"triggers[{index}]: source"):
            name = trigger.source.get("channel")
            channel = channels.get(name) if isinstance(name, str) else None
            if not isinstance(channel, Subscribable):
                raise ConfigError("channel: must be message_queue or websocket")
            sources[index] = channel.bind_source(trigger.source, context)
    _check_sharing(triggers, sources)
    return sources


def _check_sharing(triggers: Sequence[Trigger], sources: Mapping[int, TriggerSource]) -> None:
    named: dict[object, int] = {}
    for first, *others in _grouped(triggers, sources).values():
        consumer = sources[first].consumer
        if consumer and named.setdefault(consumer, first) != first:
            raise ConfigError(
                f"triggers[{first}]: source: consumer: triggers[{named[consumer]}] has that name on this broker for "
                "other messages; give each a name of its own"
            )
        for index in (each for each in others if sources[each].options != sources[first].options):
            raise ConfigError(
                f"triggers[{index}]: source: shares its connection with triggers[{first}], which reads the same "
                "messages; give both the same keys"
            )


def declared_subscriptions(snapshot: ConfigSnapshot) -> dict[str, DeclaredSubscription]:
    triggers = snapshot.settings.triggers
    sources = snapshot.trigger_sources
    declared = {}
    for name, indexes in _grouped(triggers, sources).items():
        source = sources[indexes[0]]
        limits = [sources[each].keys.max_open for each in indexes if "max_open" in sources[each].keys.model_fields_set]
        declared[name] = DeclaredSubscription(
            name,
            source,
            tuple(triggers[each] for each in indexes),
            snapshot.builder.context.secrets.text(source.label),
            min(limits, default=source.keys.max_open),
        )
    return declared


def _grouped(triggers: Sequence[Trigger], sources: Mapping[int, TriggerSource]) -> dict[str, list[int]]:
    """The triggers' indexes, by their subscription's id."""
    groups: dict[str, list[int]] = {}
    for index, source in sources.items():
        caller = (triggers[index].user, triggers[index].agent) if source.is_personal else None
        groups.setdefault(fingerprint("subscription", source.identity, caller), []).append(index)
    return groups
