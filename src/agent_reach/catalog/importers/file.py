"""`{file: tools.jsonl}`: declared tools, one a line, or a YAML or JSON list."""

from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.selection import Selection
from agent_reach.config.documents import read_records
from agent_reach.config.environment import label
from agent_reach.core.model import Text, within


class FileEntry(Selection):
    """A registry entry that imports tool declarations from a file."""

    file: Text


def load(declaration: dict[str, Any], builder: Builder) -> list[CompiledTool]:
    source = FileEntry.parse(declaration)
    path = builder.context.folder / source.file
    builder.context.watched.add(path)
    with within(source.file):
        records = list(read_records(path))
    compiled_tools = []
    names = []
    for position, record in records:
        place = label(f"{source.file} {position}", record)
        with within(place):
            record = builder.variables.expand(record)
        if isinstance(record, dict) and isinstance(record.get("name"), str):
            names.append(record["name"])
            if (record := source.apply(record)) is None:
                continue
        compiled_tools.append(builder.build(record, place))
    builder.context.secrets.add_all(builder.variables.secrets)
    source.check_overrides(names)
    return compiled_tools
