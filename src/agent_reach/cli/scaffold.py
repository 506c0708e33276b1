"""Writes a new connector's folder."""

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

from agent_reach.core.errors import ReachError

_NAME = re.compile(r"(?!reach_)[A-Za-z][A-Za-z0-9_\-]{0,63}")
_TEMPLATES = ("connector.py", "config.yaml", "README.md", "test_connector.py")


def write_connector(name: str, config: Path) -> str:
    """Writes `connectors/NAME` beside the configuration, and says what to do next. It overwrites nothing."""
    if not _NAME.fullmatch(name):
        raise ReachError(
            f'"{name}" cannot name a connector: use up to 64 letters, digits, "_" and "-",'
            ' starting with a letter and not with "reach_"'
        )
    folder = config.parent / "connectors" / name
    words = {"name": name, "Class": "".join(word.capitalize() for word in re.split(r"[_\-]", name)) + "Connector"}
    try:
        folder.mkdir(parents=True)
        for template in _TEMPLATES:
            text = (files("agent_reach.cli") / "connector_template" / f"{template}.txt").read_text("utf-8")
            # pytest cannot collect two files of one name, so each connector's test has its own.
            target = template.replace("test_connector", f"test_{name.replace('-', '_')}")
            (folder / target).write_text(Template(text).substitute(words), "utf-8")
    except OSError as error:
        raise ReachError(f"{folder} was not written: {error.strerror}") from None
    return (
        f"Wrote {folder}. Test it with:\n  pytest {shlex.quote(str(folder))}"
        f"\nTo plug it in, add this to the registry in {config}:"
        f"\n  - {{connector: connectors/{name}, allowed_domains: [api.example.com]}}"
    )
