"""Prepares the `.env` beside a new configuration, where an MCP client's gateway and a terminal's both look."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from agent_reach.config.environment import is_filled_in
from agent_reach.core.errors import ReachError
from agent_reach.core.files import dot_env_of
from agent_reach.core.messages import Translator

_IGNORED = (".env", ".reach/")


def prepare_env_file(folder: Path, variables: dict[str, str], optional: Collection[str], say: Translator) -> list[str]:
    """Gives each variable a line, and returns what to tell the user. Lines that are there already stay as they are.

    A value that is given, or is in the environment, is saved only in a file that nobody else can read.
    """
    path = folder / ".env"
    before = dot_env_of(folder)
    is_private = not path.exists() or (path.is_file() and not path.is_symlink() and not path.stat().st_mode & 0o077)
    lacking = [name for name in variables if not is_filled_in(before.get(name))]
    given = {name: variables[name] or os.environ.get(name, "").strip() for name in lacking}
    saved = {name: value for name, value in given.items() if is_private and is_filled_in(value)}
    lines = [f"{name}={_quoted(saved.get(name, ''))}" for name in lacking if name in saved or name not in before]
    notes = _keep_out_of_git(folder, say)
    try:
        is_written = _append(path, lines, 0o600)
    except UnicodeError:
        raise ReachError(say("init_not_written", path=path, why=say("init_env_not_text"))) from None
    if not is_written:
        return [*notes, say("init_env_untouched", path=path, names=_listed(lacking, say))]
    if kept := [name for name in variables if name not in lacking]:
        notes.append(say("init_env_has", path=path, names=_listed(kept, say)))
    if saved:
        notes.append(say("init_env_saved", path=path, names=_listed(saved, say)))
    if blank := [name for name in lacking if name not in saved and name not in optional]:
        notes.append(say("init_env_blank", path=path, names=_listed(blank, say)))
    if path.stat().st_mode & 0o077 and os.name == "posix":
        notes.append(say("init_env_readable", path=path))
    return notes


def _listed(names: Iterable[str], say: Translator) -> str:
    *first, last = names
    return say("init_list", first=", ".join(first), last=last) if first else last


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'" if value else ""


def _keep_out_of_git(folder: Path, say: Translator) -> list[str]:
    path = folder / ".gitignore"
    try:
        listed = {line.strip(b" /") for line in path.read_bytes().splitlines()}
    except OSError:
        listed = set()
    lines = [name for name in _IGNORED if name.strip("/").encode() not in listed]
    return [] if _append(path, lines, 0o666) else [say("init_not_ignored", path=path)]


def _append(path: Path, lines: list[str], mode: int) -> bool:
    """False if the file cannot take them: it is a folder, a link to a shared file, read-only, or UTF-16."""
    if not lines:
        return True
    if path.is_symlink():
        return False
    try:
        text = "".join(f"{line}\n" for line in lines).encode()
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.seek(0)
            content = file.read()
            if b"\0" in content:
                return False
            file.write(text if content[-1:] in (b"", b"\n") else b"\n" + text)
    except OSError:
        return False
    return True
