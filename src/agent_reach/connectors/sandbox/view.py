"""The files that a worker may read: Python and its import path, without the project."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

PYTHON = Path(sys.executable).resolve()
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_SYSTEM = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share/zoneinfo", "/nix/store")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types")
_PACKAGE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class FilesystemView:
    """The paths that a worker may read, and the `sys.path` that it gets."""

    readable: list[str]
    import_path: list[str]


def build_view(hidden: Sequence[Path], home: Path) -> FilesystemView:
    """`home` is the worker's private folder. A part of the import path that is not shown whole becomes links there.

    An entry of the import path that lies inside the project, such as its virtual environment, is still shown.
    """
    hidden = [each.resolve() for each in hidden]
    libraries = [each for each in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) if each.startswith("/")]
    roots = [*map(Path, (*_SYSTEM, *_SYSTEM_FILES, *libraries)), Path(sys.base_prefix).resolve() / "lib", PYTHON]
    readable = [part for root in roots for part in _without(root, hidden)]
    import_path = []
    for number, entry in enumerate(_import_path()):
        if list(_without(entry, hidden)) == [entry] and (entry.is_file() or _is_python_library(entry)):
            readable.append(entry)
            import_path.append(entry)
        elif entry not in hidden and entry.is_dir():
            modules = [each for each in entry.iterdir() if _is_module(each, hidden)]
            readable += [each.resolve() for each in modules]
            import_path.append(_links(home / f"path{number}", modules))
    readable += _without(_PACKAGE, hidden)
    import_path.append(_links(home / "gateway", [_PACKAGE]))
    kept: list[Path] = []
    for path in sorted({*readable, home}):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return FilesystemView([str(each) for each in kept], [str(each) for each in import_path])


def _import_path() -> list[Path]:
    """Without the folder that Python adds only because the program was started there."""
    asked = {Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each}
    started = {Path.cwd().resolve(), Path(sys.argv[0]).resolve().parent} - asked
    entries = dict.fromkeys(Path(each).resolve() for each in sys.path if each)
    return [each for each in entries if each.exists() and (each not in started or _is_python_library(each))]


def _is_python_library(entry: Path) -> bool:
    homes = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(entry.is_relative_to(Path(each).resolve()) for each in homes)


def _is_module(path: Path, hidden: Sequence[Path]) -> bool:
    """A folder counts if it holds a package, which leaves out a neighbouring project's data."""
    real = Path(os.path.realpath(path))
    if any(each.is_relative_to(real) for each in hidden) or not os.access(real, os.R_OK):
        return False
    if path.suffix == ".dist-info" or not path.name.partition(".")[0].isidentifier():
        return path.suffix == ".dist-info"
    if not path.is_dir():
        return path.suffix in (".py", ".so")
    return os.access(path, os.X_OK) and any(
        next(path.glob(pattern), None) for pattern in ("*.py", "*.so", "*/__init__.py")
    )


def _without(path: Path, hidden: Sequence[Path]) -> Iterator[Path]:
    """The path, or as many of its parts as hold nothing hidden."""
    real = Path(os.path.realpath(path))
    if real in hidden or not os.access(real, os.F_OK):
        return
    if not any(each.is_relative_to(real) for each in hidden):
        yield path
    elif os.access(real, os.R_OK):
        for child in path.iterdir():
            if not child.is_symlink() or child.is_file():
                yield from _without(child, hidden)


def _links(folder: Path, targets: Sequence[Path]) -> Path:
    folder.mkdir()
    for target in targets:
        (folder / target.name).symlink_to(target.resolve())
    return folder
