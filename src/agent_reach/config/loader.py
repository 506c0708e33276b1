"""From a file, or from keyword arguments, to checked settings."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent_reach.config.documents import read_document
from agent_reach.config.environment import expand
from agent_reach.config.settings import Settings
from agent_reach.config.stored import REFERENCE, StoredSecrets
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
    path = _existing(path)
    with within(path.name):
        return Config(parse_settings(read_document(path), path.parent), path.parent, path)


def find_store(path: str | Path) -> tuple[str, Path]:
    """A configuration's `store` and its folder, whatever state its other keys are in."""
    path = _existing(path)
    with within(path.name):
        return _store(_unwrapped(read_document(path))), path.parent


def parse_settings(document: Any, folder: Path | None = None) -> Settings:
    """`folder` is where paths start, by default the current one."""
    document = _unwrapped(document)
    try:
        stored = StoredSecrets(_store(document), folder or Path.cwd())
        settings = Settings.parse(expand(document, secret=stored))
    except RecursionError:
        raise ConfigError("is nested too deeply, or an anchor holds itself") from None
    for entry in settings.registry:
        if isinstance(entry.get("file"), str):
            with suppress(OSError, ValueError):  # its importer says what is wrong with it
                stored.in_files.update(REFERENCE.findall((stored.folder / entry["file"]).read_text("utf-8")))
    stored.serve(settings)
    return settings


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


def _store(document: Any) -> str:
    def refuse(name: str) -> str:
        raise ConfigError(f"cannot use the secret {name}, which is kept in it; use an environment variable")

    if not isinstance(document, dict):
        return Settings.parse(document).store
    store = document.get("store")
    return Settings.parse({"store": expand(store, "store", refuse) if isinstance(store, str) else store}).store
