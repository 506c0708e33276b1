"""A connector's folder, read once, so that later edits cannot reach the code that was checked."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent_reach.core.errors import ConfigError

MAX_FILES = 5000
MAX_BYTES = 64 << 20
SETTINGS = ("config.yaml", "config.yml")
README = ("readme.md",)


@dataclass(frozen=True)
class ConnectorFolder:
    """The contents of a connector's folder, held in memory."""

    path: Path
    #: The name of the file that holds the class.
    main: str
    files: dict[str, bytes]

    @classmethod
    def read(cls, named: Path, private: Sequence[Path]) -> "ConnectorFolder":
        """`named` is the folder or its main file. Raises ConfigError."""
        try:
            main = _main_file(named)
            path = main.parent.resolve()
            for each in private:
                if any(spelled.is_relative_to(path) for spelled in (each.resolve(), each.parent.resolve())):
                    raise ConfigError(
                        f"its folder holds the main configuration or the store ({each.name}); "
                        "move the connector to a folder of its own"
                    )
            return cls(path, main.name, _contents(path))
        except OSError as error:
            raise ConfigError(f"{Path(error.filename or named).name} cannot be read: {error.strerror}") from None

    def find(self, names: Sequence[str]) -> Path | None:
        return next((self.path / name for name in self.files if name.lower() in names), None)

    def digest(self, suffix: str = "") -> str:
        """A hash of the files whose names end in `suffix`. The README is left out, since only search uses it."""
        total = hashlib.blake2b(os.fsencode(self.path / self.main), digest_size=16)
        for name, content in sorted(self.files.items()):
            if name.endswith(suffix) and name.lower() not in README:
                total.update(b"\0%s\0%d\0" % (os.fsencode(name), len(content)))
                total.update(content)
        return total.hexdigest()

    def copy_to(self, target: Path) -> None:
        for name, content in self.files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(content)


def _main_file(named: Path) -> Path:
    if not named.is_dir():
        if not named.is_file():
            raise ConfigError("there is no such file or folder")
        if named.suffix != ".py" or named.name.startswith("."):
            raise ConfigError("must name a .py file, or a folder that holds connector.py")
        return named
    modules = [each for each in named.glob("*.py") if not each.name.startswith((".", "_", "test_", "conftest"))]
    if (named / "connector.py").is_file():
        return named / "connector.py"
    if len(modules) != 1:
        raise ConfigError("the folder has no connector.py; name the file that holds the class")
    return modules[0]


def _contents(root: Path) -> dict[str, bytes]:
    files = {}
    size = 0
    for count, path in enumerate(_walk(root, root), 1):
        size += path.stat().st_size
        if count > MAX_FILES or size > MAX_BYTES:
            raise ConfigError(f"its folder holds more than {MAX_FILES} files or {MAX_BYTES >> 20} MiB")
        if path.is_file():
            files[path.relative_to(root).as_posix()] = path.read_bytes()
    return files


def _walk(folder: Path, root: Path) -> Iterator[Path]:
    """Leaves out hidden files, caches and virtual environments."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__" or (path / "pyvenv.cfg").exists():
            continue
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            raise ConfigError(f"{path.relative_to(root)} is a link that leaves the connector's folder; copy it in")
        yield path
        if path.is_dir():
            yield from _walk(path, root)
