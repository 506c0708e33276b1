"""Looks for a value in everything that a gateway has written."""


def files_holding(folder, *values):
    written = [path for path in folder.rglob("*") if path.is_file() and path.name not in ("config.yaml", ".env")]
    return [path.name for path in written if any(value.encode() in _content(path) for value in values)]


def _content(path):
    """SQLite's journal comes and goes while a task ends."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
