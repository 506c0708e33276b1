"""Imports a connector's file and makes its tool. The gateway's own process does this only for `trusted: true`."""

import sys
import threading
import traceback
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType

from agent_reach.connectors.running import is_tool
from agent_reach.core.errors import ConfigError

_importing = threading.Lock()


def make_tool(file: Path, package: str, wanted: str | None) -> object:
    """The folder becomes `package`, so relative imports work. `wanted` picks among several classes."""
    sys.modules[package] = ModuleType(package)
    sys.modules[package].__path__ = [str(file.parent)]
    try:
        return _choose(import_module(f"{package}.{file.stem}"), package, wanted)()
    except ConfigError:
        raise
    except (Exception, SystemExit) as error:
        raise ConfigError(_explain(error, file.parent)) from None


def make_trusted(file: Path, package: str, wanted: str | None) -> object:
    """Leaves nothing behind that another connector, or this one after an edit, could import by mistake."""
    with _importing:
        before = set(sys.modules)
        bytecode = sys.dont_write_bytecode
        sys.dont_write_bytecode = True  # cached bytecode misses an edit of the same size within one second
        sys.path.insert(0, str(file.parent))
        invalidate_caches()
        try:
            return make_tool(file, package, wanted)
        finally:
            sys.path.remove(str(file.parent))
            sys.dont_write_bytecode = bytecode
            for name in set(sys.modules) - before:
                home = Path(getattr(sys.modules.get(name), "__file__", None) or "")
                if not name.startswith(package) and home.is_relative_to(file.parent):
                    del sys.modules[name]


def _choose(module: ModuleType, package: str, wanted: str | None) -> type:
    tools = {each for each in vars(module).values() if isinstance(each, type) and is_tool(each)}
    named = {each for each in tools if getattr(each, "name", None)}
    own = {each for each in tools if each.__module__.startswith(package)}
    found = (own & named) or named or own
    found = {each for each in found if getattr(each, "name", None) == wanted} or found
    leaves = [each for each in found if not any(each in other.__mro__[1:] for other in found)]
    if not leaves:
        raise ConfigError("it defines no ReachConnector with handle(), and no class with name and execute()")
    if len(leaves) > 1:
        names = ", ".join(sorted(str(getattr(each, "name", "") or each.__name__) for each in leaves))
        raise ConfigError(f"it defines several tools ({names}); give each its own registry entry, with its name")
    return leaves[0]


def _explain(error: BaseException, folder: Path) -> str:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    said = str(error)
    if isinstance(error, SyntaxError):
        places = [*places, (error.filename or "", error.lineno)]
        said = error.msg
    own = [f"{Path(name).name} line {line}: " for name, line in places if Path(name).is_relative_to(folder)]
    return f"{own[-1] if own else ''}{type(error).__name__}: {said}".removesuffix(": ")
