"""Writes a new connector's folder."""

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

from agent_reach.core.errors import ReachError
from agent_reach.core.messages import Translator

_NAME = re.compile(r"(?!reach_)[A-Za-z][A-Za-z0-9_\-]{0,63}")
_TEMPLATES = ("connector.py", "config.yaml", "README.md", "test_connector.py")


def write_connector(name: str, config: Path, say: Translator) -> str:
    """Writes `connectors/NAME` beside the configuration, and says what to do next. It overwrites nothing."""
    if not _NAME.fullmatch(name):
        raise ReachError(say("init_bad_connector_name", name=name))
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
        raise ReachError(say("init_not_written", path=folder, why=error.strerror)) from None
    entry = f"{{connector: connectors/{name}, allowed_domains: [api.example.com]}}"
    command = f"pytest {shlex.quote(str(folder))}"
    return say("init_wrote_connector", folder=folder, command=command, config=config, entry=entry)
