"""Where a WSDL lives, which is as far as its references reach. Both kinds raise ConfigError."""

from pathlib import Path
from urllib.parse import unquote

from agent_reach.channels.shared.site import Site
from agent_reach.channels.soap.xml import Node, parse
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import within
from agent_reach.core.reply import MAX_REPLY


class Folder:
    def __init__(self, path: Path, watched: set[Path]) -> None:
        self.location = str(path)
        self._folder = path.parent
        self._watched = watched
        self.stamps: dict[Path, tuple[int, int] | None] = {}

    def read(self, location: str) -> Node:
        path = Path(location).resolve()
        if "://" in location or not path.is_relative_to(self._folder):
            shown = location.partition("?")[0]
            raise ConfigError(f"refers to {shown}; only files beside it are read, so save that there and refer to it")
        subject = f"{path.relative_to(self._folder)} " if self.stamps else ""
        self._watched.add(path)
        found = self.stamps[path] = stamp(path)
        if found and found[1] > MAX_REPLY:
            raise ConfigError(f"{subject}is larger than {MAX_REPLY >> 20} MiB")
        try:
            return parse(path.read_bytes())
        except OSError as error:
            raise ConfigError(f"{subject}cannot be read: {error.strerror}") from None
        except ValueError as error:
            raise ConfigError(f"{subject}cannot be read: {error}") from None

    def spell(self, reference: str) -> str:
        """A reference is a URI, but zeep takes it for a path."""
        return reference if "://" in reference else unquote(reference).replace("\\", "/")


class Origin:
    def __init__(self, url: str) -> None:
        self._site = Site(url)
        self.location, self._first = self._fetch(self._site.url)
        self.stamps: dict[Path, tuple[int, int] | None] = {}

    def read(self, location: str) -> Node:
        if location == self.location and self._first is not None:
            root = self._first
            self._first = None  # its reader changes it
            return root
        with within(location.partition("?")[0]):
            return self._fetch(location)[1]

    def spell(self, reference: str) -> str:
        return reference

    def _fetch(self, address: str) -> tuple[str, Node]:
        content, charset, url = self._site.fetch(address)
        try:
            return url, parse(content, charset)
        except ValueError as error:
            raise ConfigError(f"cannot be read: {error}") from None


def stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size
