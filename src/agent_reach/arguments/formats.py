"""Text in the spelling that its `format` wants."""

from collections.abc import Callable
from datetime import datetime

from agent_reach.arguments.contacts import read_email, read_phone
from agent_reach.arguments.dates import layouts
from agent_reach.arguments.schema import SchemaNode

DATES = ("date", "date-time", "time")


def region_of(node: SchemaNode) -> str:
    return str(node.get("x-region", "CN")).upper()


def reformat(node: SchemaNode, text: str, now: Callable[[], datetime]) -> str | None:
    """None where the text has no certain reading, or the format has no repair."""
    name = node.get("format")
    try:
        if layout := node.get(layouts.KEYWORD):
            return _in_layout(node, text, str(layout), now())
        if name in DATES:
            from agent_reach.arguments.dates.reading import read_date, read_date_time, read_time

            return {"date": read_date, "date-time": read_date_time, "time": read_time}[name](text, now())
        if name == "phone":
            return read_phone(text, region_of(node), e164=str(node.get("x-phone")).lower() == "e164")
        return read_email(text) if name == "email" else None
    except (ValueError, OverflowError):
        return None


def _in_layout(node: SchemaNode, text: str, layout: str, now: datetime) -> str:
    """A layout without a zone means the configuration's.

    RFC 3339 is given instead where the layout would lose seconds, or would lose another zone that the schema can keep.
    """
    from agent_reach.arguments.dates.reading import read_date, read_date_time, read_time

    if "%H" not in layout:
        return layouts.written(datetime.fromisoformat(read_date(text, now)), layout)
    stamp = read_date_time(text, now) if "%d" in layout else f"{now.date()}T{read_time(text, now)}"
    moment = datetime.fromisoformat(stamp)
    local = moment.astimezone(now.tzinfo)
    loses_zone = not layout.endswith(("z", "Z")) and local.utcoffset() != moment.utcoffset()
    if (moment.second and "%S" not in layout) or (loses_zone and node.accepts(stamp)):
        return stamp
    return layouts.written(moment if layout.endswith("z") else local, layout)
