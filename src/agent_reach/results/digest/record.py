"""A record as lines: its own plain fields, then each nested record by what names it, then its lists and long texts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import dumps
from agent_reach.core.text import cut, inline
from agent_reach.results.digest import excerpts
from agent_reach.results.digest.fields import (
    Path,
    RecordField,
    expression_of,
    heading_of,
    is_empty,
    is_fully_named,
    is_keyed,
    is_wrapper,
    label_of,
    members,
    naming,
    own_fields,
)
from agent_reach.results.digest.hints import Hints
from agent_reach.results.digest.roles import Role
from agent_reach.results.digest.section import Section, first_lines, listed, size_of
from agent_reach.results.digest.table import Table

#: A longer value is a block, which shares the room that the fields leave.
LINE = 200
#: A nested value of up to this many characters is shown whole.
SMALL = 100
MAX_FIELDS = 1000
MAX_BLOCKS = 4
SMALLEST_BLOCK = 220
MAX_NAMED = 12
MAX_MAIN = 6
MAX_URLS = 3


@dataclass(frozen=True, slots=True)
class _Block:
    """A list or a long text of a record, which can be laid out in any room."""

    field: RecordField
    need: int
    section: Callable[[int], Section]


def outline(record: dict[str, Any], path: Path, node: SchemaNode | None, hints: Hints, room: int) -> Section:
    """`path` leads to the record. Its fields are labelled from the record itself."""
    say = hints.say
    fields = list(islice(own_fields(record, node, unwrap=True), MAX_FIELDS))
    filled = [field for field in fields if not is_empty(field.value)]
    only_wraps = is_wrapper(filled)
    blocks = _blocks([field for field in filled if _is_block(field, only_wraps)], path, hints, room)
    in_blocks = {block.field.path for block in blocks}
    lines = {field.path: _line(field, path, hints) for field in filled if field.path not in in_blocks}
    ranked = sorted((field for field in filled if field.path in lines), key=_rank)
    ranked = _own_id_first(ranked)
    general = hints.more_fields(expression_of((*path, *_largest(ranked))))

    for_blocks = min(sum(block.need for block in blocks), room * 3 // 4 if only_wraps else room // 2)
    major = [field for field in ranked if not _is_minor(field)]
    for_lines = room - for_blocks - len(general) - 1
    for_names = room // 16 if size_of(lines[field.path] for field in major) > for_lines else 0
    kept = _choose(major, lines, for_lines - for_names)
    left = room - size_of(lines[field.path] for field in kept)
    empty = [label_of(field.path) for field in fields if is_empty(field.value)]
    notes = listed(say("empty_fields"), empty, min(left - for_blocks - for_names - len(general) - 1, room // 8))
    left -= size_of(notes)
    has_list = bool(blocks) and not isinstance(blocks[0].field.value, str)
    has_own_hint = has_list or (len(blocks) == 1 and blocks[0].need > left)
    rest = _share(blocks, left - for_names - (0 if has_own_hint else len(general) + 1))
    rest.hints = rest.hints or [general]
    left -= rest.size

    hidden = [field for field in _without(ranked, kept) if field.role is not Role.URL]
    urls = [field for field in _without(ranked, kept) if field.role is Role.URL]
    is_short = size_of(lines[field.path] for field in hidden) > left
    kept += _choose([*hidden, *urls[:MAX_URLS]], lines, left - (room // 8 if is_short else 0))
    left = room - rest.size - size_of(notes) - size_of(lines[field.path] for field in kept)
    notes += listed(say("other_fields"), [label_of(field.path) for field in _without(ranked, kept)], left)
    order = {field.path: place for place, field in enumerate(filled)}
    kept.sort(key=lambda field: (_group(field), order[field.path]))
    return Section([*(lines[field.path] for field in kept), *notes, *rest.lines], rest.hints)


def _blocks(fields: list[RecordField], path: Path, hints: Hints, room: int) -> list[_Block]:
    """The largest lists and texts, as many as the room can hold."""
    large = sorted(fields, key=lambda field: -_weight(field.value))
    blocks = []
    for field in large[: max(min(MAX_BLOCKS, room // (2 * SMALLEST_BLOCK)), 1)]:
        whole_path = (*path, *field.path)
        if isinstance(field.value, str):
            need = len(dumps(field.value[:room])) + len(label_of(whole_path)) + 4
            section = partial(excerpts.beginning, field.value, whole_path, hints=hints)
            blocks.append(_Block(field, min(need, SMALLEST_BLOCK) if field.role is Role.OPAQUE else need, section))
        elif isinstance(field.value, list) and len(field.value) == 1 and isinstance(field.value[0], dict):
            blocks.append(_Block(field, room, partial(only_row, field.value, whole_path, field.node, hints)))
        else:
            table = Table(field.value, whole_path, field.node, hints, room)
            blocks.append(_Block(field, table.need, table.section))
    return blocks


def only_row(rows: list[Any], path: Path, node: SchemaNode | None, hints: Hints, room: int) -> Section:
    """A list of one record shows that record, since no column tells it from others."""
    heading = heading_of(path, hints.say("only_row"))
    section = outline(rows[0], (*path, 0), node and node.item(0), hints, room - len(heading) - 1)
    section.lines.insert(0, heading)
    return section


def _share(blocks: list[_Block], room: int) -> Section:
    """The blocks that need least are served first, and the one that needs most gets all that is left."""
    sections: dict[Path, Section] = {}
    waiting = sorted(blocks, key=lambda block: block.need)
    for place, block in enumerate(waiting):
        later = sum(each.need for each in waiting[place + 1 :])
        fair = room // (len(waiting) - place)
        share = max(min(block.need, fair), room * block.need // (block.need + later))
        section = block.section(share)
        if section.is_complete and block is not blocks[0]:  # one example of fetching more is enough
            section.hints.clear()
        sections[block.field.path] = section
        room -= section.size
    # The largest comes last, so that its hint ends the summary.
    ordered = [sections[block.field.path] for block in reversed(blocks)]
    return Section([line for each in ordered for line in each.lines], [hint for each in ordered for hint in each.hints])


def _choose(fields: list[RecordField], lines: dict[Path, str], room: int) -> list[RecordField]:
    kept = []
    for field in fields:
        if len(lines[field.path]) < room:
            kept.append(field)
            room -= len(lines[field.path]) + 1
    return kept


def _without(fields: list[RecordField], others: list[RecordField]) -> list[RecordField]:
    taken = set(others)
    return [field for field in fields if field not in taken]


def _is_block(field: RecordField, in_wrapper: bool) -> bool:
    value = field.value
    if isinstance(value, str):
        return len(value) > LINE
    if isinstance(value, dict):
        return is_keyed(value) and _weight(value) > LINE
    if not isinstance(value, list) or _weight(value) <= SMALL:
        return False
    if in_wrapper or len(value) == 1:
        return in_wrapper
    return len(value) > MAX_NAMED or len(_brief(value, field.node)) > LINE or not all(map(_is_only_named, value))


def _is_only_named(item: Any) -> bool:
    """Whether a name says enough of a list's item: so it does of a user, but not of an order's line."""
    if not isinstance(item, dict):
        return not isinstance(item, list)
    roles = {field.role for field in members(item, None) if field.is_plain}
    return {Role.ID, Role.NAME} <= roles and Role.AMOUNT not in roles


def _is_minor(field: RecordField) -> bool:
    return field.is_plain and field.role in (Role.OPAQUE, Role.URL)


def _rank(field: RecordField) -> tuple[int, int]:
    """Which fields get room first. What names a nested record counts as a label."""
    if not field.is_plain:
        return Role.LABEL if len(field.path) < 3 else Role.OTHER, len(field.path)
    return Role.TIME if field.role is Role.LINK else field.role, len(field.path)


def _own_id_first(ranked: list[RecordField]) -> list[RecordField]:
    """A record with no plain `id` is likely known by its first field such as `order_id`."""
    if any(field.role is Role.ID for field in ranked):
        return ranked
    own_id = next((field for field in ranked if field.role is Role.REFERENCE), None)
    return sorted(ranked, key=lambda field: field is not own_id)


def _group(field: RecordField) -> tuple[bool, bool, bool]:
    """The order in which fields are shown."""
    return not field.is_plain, len(field.path) > 1, field.role > Role.STATE


def _line(field: RecordField, path: Path, hints: Hints) -> str:
    """A long text that got no block still ends with the call that continues it."""
    value = field.value
    if isinstance(value, str) and len(value) > LINE:
        section = excerpts.beginning(value, (*path, *field.path), 3 * SMALLEST_BLOCK // 2, hints)
        return "\n".join([*section.lines, *section.hints])
    shown = cut(inline(value), LINE + 20) if field.is_plain else cut(_brief(value, field.node), LINE)
    return f"{label_of(field.path)}: {shown}"


def _brief(value: Any, node: SchemaNode | None) -> str:
    """A small value whole, and a record by what names it."""
    if not isinstance(value, dict | list) or _weight(value) <= SMALL:
        return dumps(value)
    if isinstance(value, dict):
        names = naming(value, node)
        return _with_only(names if is_fully_named(names) else _main_fields(value, node))
    item_node = node and node.item(0)
    if len(value) == 1 and isinstance(value[0], dict) and not _is_only_named(value[0]):
        return f"[{_with_only(_main_fields(value[0], item_node))}]"
    items = [_brief(item, item_node) for item in value[:MAX_NAMED]]
    return f"[{','.join(items)}{',…' if len(value) > MAX_NAMED else ''}]"


def _main_fields(record: dict[str, Any], node: SchemaNode | None) -> list[RecordField]:
    plain = [field for field in members(record, node) if field.is_plain and not is_empty(field.value)]
    return sorted((field for field in plain if not _is_minor(field)), key=_rank)[:MAX_MAIN]


def _with_only(fields: list[RecordField]) -> str:
    """An object with as many of these fields as fit on a line."""
    pairs = (f"{dumps(field.path[0])}:{dumps(_shortened(field.value))}" for field in fields)
    return f"{{{','.join([*first_lines(pairs, LINE - 10), '…'])}}}"


def _shortened(value: Any) -> Any:
    return cut(value, SMALL) if isinstance(value, str) else value


def _largest(fields: list[RecordField]) -> Path:
    """An example of what to fetch: the field of which a line shows least, or else the last to get a line."""
    cut_short = [field for field in fields if _weight(field.value) > (LINE if field.is_plain else SMALL)]
    return max(cut_short or fields[-1:], key=lambda field: _weight(field.value)).path if fields else ()


def _weight(value: Any, depth: int = 0) -> int:
    """About how long the value is as JSON, judged from its first items."""
    if not isinstance(value, list | dict):
        return len(value) + 2 if isinstance(value, str) else 5
    if depth > 3:
        return 20 * len(value)
    pairs = islice(value.items(), 40 >> depth) if isinstance(value, dict) else (("", item) for item in value[:3])
    sizes = [len(key) + 3 + _weight(item, depth + 1) for key, item in pairs]
    return 2 + sum(sizes) * len(value) // max(len(sizes), 1)
