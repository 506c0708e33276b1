"""File access that is confined to one folder. Everything here blocks."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument, NotSent


class RootFolder:
    """A tool's root folder, out of which no path or link may lead."""

    def __init__(self, folder: Path, private: Sequence[Path], say: Translator) -> None:
        """Looks at the disk, so make one for each call. Raises NotSent."""
        self._say = say
        try:
            self._folder = Path(os.path.realpath(folder, strict=True))
        except OSError as error:
            raise NotSent("no_root", say("file_no_root", why=error.strerror)) from None
        own = [Path(os.path.realpath(each)) for each in private]
        beside = [Path(f"{each}{suffix}") for each in own for suffix in ("-wal", "-shm", "-journal")]
        self._private = [Path(str(each).casefold()) for each in own + beside]  # some disks ignore case

    def locate(self, path: Path) -> Path:
        """The real path, relative to the root, with every link followed. Raises BadArgument."""
        real = Path(os.path.realpath(self._folder / path))
        if not real.is_relative_to(self._folder):
            raise BadArgument(self._say("file_outside"))
        if any(map(Path(str(real).casefold()).is_relative_to, self._private)):
            raise BadArgument(self._say("file_private"))
        return real.relative_to(self._folder)

    @contextmanager
    def enter(self, located: Path, *, create: bool = False) -> Iterator[int]:
        """A folder's descriptor. No link is followed, so one that was made after `locate` cannot lead out."""
        with ExitStack() as opened:
            folder = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
            opened.callback(os.close, folder)
            for name in located.parts:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                        os.fsync(folder)
                folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                opened.callback(os.close, folder)
            yield folder

    def stat(self, located: Path) -> os.stat_result:
        return (self._folder / located).lstat()


def read_start(folder: int, name: str, size: int) -> bytes:
    """At most `size` bytes of a file."""
    opened = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    with os.fdopen(opened, "rb") as file:
        return file.read(size)


def replace(folder: int, name: str, content: bytes, old: os.stat_result | None) -> None:
    """Replaces a file atomically. If this raises, the old content is still there."""
    draft = f".reach-{os.urandom(8).hex()}.tmp"
    created = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666, dir_fd=folder)
    try:
        with os.fdopen(created, "wb") as file:
            file.write(content)
            file.flush()
            if old:
                with suppress(PermissionError):  # only some users may give a file away
                    os.fchown(created, old.st_uid, old.st_gid)
                os.fchmod(created, stat.S_IMODE(old.st_mode) & 0o777)
            os.fsync(created)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise
    with suppress(OSError):  # the write has happened, whether or not this disk can sync a folder
        os.fsync(folder)
