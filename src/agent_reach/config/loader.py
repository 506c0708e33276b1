"""From a file, or from keyword arguments, to checked settings."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_reach.config.documents import read_document
from agent_reach.config.environment import Variables
from agent_reach.config.settings import Settings
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import within
from agent_reach.credentials.stored import StoredSecrets


@dataclass(frozen=True)
class Config:
    """A loaded configuration: its checked settings, and where they came from."""

    settings: Settings
    #: Where relative paths start.
    folder: Path
    path: Path | None
    variables: Variables

    @property
    def label(self) -> str:
        return self.path.name if self.path else "settings"

    @property
    def env_file(self) -> Path:
        return self.folder / ".env"

    @property
    def state_folder(self) -> Path:
        return self.folder / ".reach"


def load_config(path: str | Path) -> Config:
    path = _existing(path)
    with within(path.name):
        return parse_config(read_document(path), path.parent, path)


def find_store(path: str | Path) -> tuple[str, Path]:
    """A configuration's `store` and its folder, whatever state its other keys are in."""
    path = _existing(path)
    with within(path.name):
        return _store(_unwrapped(read_document(path)), path.parent), path.parent


def parse_config(document: Any, folder: Path, path: Path | None = None) -> Config:
    document = _unwrapped(document)
    try:
        variables = Variables(folder, StoredSecrets(_store(document, folder), folder))
        return Config(Settings.parse(variables.expand(document)), folder, path, variables)
    except RecursionError:
        raise ConfigError("is nested too deeply, or an anchor holds itself") from None


def _existing(path: str | Path) -> Path:
    path = Path(path).absolute()
    if not path.exists():
        raise ConfigError(f"{path} does not exist; `agent-reach init` writes one")
    return path


def _unwrapped(document: Any) -> Any:
    if isinstance(document, dict) and "reach" in document:
        if beside := [key for key in document if key != "reach"]:
            raise ConfigError(f'the key "{beside[0]}" stands beside "reach"; indent it under that key')
        document = document["reach"]
    return {} if document is None else document


def _store(document: Any, folder: Path) -> str:
    def refuse(name: str) -> str:
        raise ConfigError(f"cannot use the secret {name}, which is kept in it; use an environment variable")

    if not isinstance(document, dict):
        return Settings.parse(document).store
    store = document.get("store")
    if isinstance(store, str):
        store = Variables(folder, refuse).expand(store, "store")
    return Settings.parse({"store": store}).store
