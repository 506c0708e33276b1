"""Everything that one reading of the configuration gives."""

from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from agent_reach.auth.directory import Directory
from agent_reach.catalog.builder import Builder
from agent_reach.catalog.registry import Registry
from agent_reach.channels.shared.subscribing import TriggerSource
from agent_reach.config.loader import Config
from agent_reach.config.settings import Settings
from agent_reach.core.messages import Translator


@dataclass(frozen=True, slots=True)
class ConfigSnapshot:
    """The settings, people and tools of one reading of the configuration. An edit makes a new one."""

    config: Config
    settings: Settings
    say: Translator
    directory: Directory
    builder: Builder
    registry: Registry
    has_per_user_credentials: bool = False
    #: The `source` of each trigger that has one, by the trigger's index.
    trigger_sources: dict[int, TriggerSource] = field(default_factory=dict)

    def now(self) -> datetime:
        """In the configuration's time zone, or else the machine's."""
        from tzlocal import get_localzone

        return datetime.now(ZoneInfo(self.settings.timezone) if self.settings.timezone else get_localzone())
