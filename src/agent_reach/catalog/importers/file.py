"""`{file: tools.jsonl}`: declared tools, one a line, or a YAML or JSON list."""

from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.batch import ImportBatch
from agent_reach.catalog.importers.selection import Selection, Selector
from agent_reach.catalog.policy.merging import value_at
from agent_reach.catalog.policy.patterns import Candidate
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
    placed = []
    for position, record in records:
        place = label(f"{source.file} {position}", record)
        with within(place):
            record = builder.variables.expand(record)
        if not (isinstance(record, dict) and type(record.get("name")) in (str, int)):
            builder.build(record, place)  # which says what is wrong with it
        placed.append((place, record, _candidate(source, record)))
    builder.context.secrets.add_all(builder.variables.secrets)
    selector = Selector(source, [candidate for _, _, candidate in placed])
    selector.check()
    batch = ImportBatch(builder)
    for place, record, candidate in placed:
        if selector.keeps(candidate):
            named = {**record, "name": candidate.name}
            with within(place):
                overrides = batch.coverage.fit(selector.overrides_of(candidate), named)
            if overrides:
                batch.add(named, place, overrides)
    return batch.finish(source.file)


def _candidate(source: FileEntry, record: dict[str, Any]) -> Candidate:
    tags = record.get("tags") or []
    is_http = value_at(record, "execution.channel") == "http"
    method = str(value_at(record, "execution.method") or "GET").upper() if is_http else None
    return source.candidate(record["name"], map(str, tags if isinstance(tags, list) else [tags]), method)
