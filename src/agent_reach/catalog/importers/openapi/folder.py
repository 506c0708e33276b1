"""A local document's folder, which is as far as its references reach."""

import urllib.request
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

from agent_reach.core.errors import ConfigError
from agent_reach.core.files import read_text
from agent_reach.core.reply import MAX_REPLY


class Folder:
    """A file's own folder and those below it, without the gateway's `private` files."""

    def __init__(self, path: Path, private: Collection[Path]) -> None:
        self._path = path.resolve()
        self._private = [each.resolve() for each in private]
        self.files = {self._path}

    def first(self) -> tuple[str, str]:
        """The document's text, and the address from which its references count."""
        return read_text(self._path), self._path.as_uri()

    def read(self, address: str) -> tuple[str, str]:
        parts = urlsplit(address)
        if parts.scheme != "file" or parts.netloc:
            raise ConfigError("a local document cannot refer to a URL; save that file beside it")
        try:
            path = Path(urllib.request.url2pathname(parts.path)).resolve()
            if not path.is_relative_to(self._path.parent):
                raise ConfigError("it is outside the document's folder; move it there")
            if any(map(path.is_relative_to, self._private)):
                raise ConfigError("it is one of the gateway's own files")
            self.files.add(path)
            if not path.is_file() or path.stat().st_size > MAX_REPLY:
                raise ConfigError(f"there is no such file, or it is larger than {MAX_REPLY >> 20} MiB")
        except (OSError, RuntimeError, ValueError):
            raise ConfigError("it is not a path that can be read") from None
        return read_text(path), path.as_uri()
