"""From a file, or from keyword arguments, to checked settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_reach.config.documents import read_document
from agent_reach.config.environment import expand
from agent_reach.config.settings import Settings
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import within


@dataclass(frozen=True)
class Config:
    settings: Settings
    #: Where relative paths start.
    folder: Path
    path: Path | None = None

    @property
    def label(self) -> str:
        return self.path.name if self.path else "settings"

    @property
    def state_folder(self) -> Path:
        return self.folder / ".reach"


def load_config(path: str | Path) -> Config:
    path = Path(path).absolute()
    if not path.exists():
        raise ConfigError(f"{path} does not exist; `agent-reach init` writes one")
    with within(path.name):
        return Config(parse_settings(read_document(path)), path.parent, path)


def parse_settings(document: Any) -> Settings:
    if isinstance(document, dict) and "reach" in document:
        if beside := [key for key in document if key != "reach"]:
            raise ConfigError(f'the key "{beside[0]}" stands beside "reach"; indent it under that key')
        document = document["reach"]
    try:
        return Settings.parse(expand({} if document is None else document))
    except RecursionError:
        raise ConfigError("is nested too deeply, or an anchor holds itself") from None
