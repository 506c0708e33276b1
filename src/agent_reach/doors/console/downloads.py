"""A call's whole reply and its artifacts, as files that the browser saves."""

import asyncio
import re

from starlette.responses import Response

from agent_reach.core.errors import NotFound
from agent_reach.doors.console.visit import Routes, Visit, download
from agent_reach.results.as_file import reply_as_file


async def raw(visit: Visit) -> Response:
    records = visit.gateway.call_records
    content = await records.raw(visit.caller, visit.id)
    action = await records.stored(visit.caller, visit.id)
    if content == b"null" and action.artifacts:  # the reply was a file, or text in an encoding that it did not name
        return await artifact(visit)
    response = action.response or {}
    file = await asyncio.to_thread(
        reply_as_file, visit.id, content, response.get("content_type"), response.get("byte_order_mark")
    )
    answer = download(file.name, file.media_type, file.content)
    answer.headers["Content-Type"] = file.media_type  # with its charset: it is ours, and needs no escaping
    return answer


async def artifact(visit: Visit) -> Response:
    if not re.fullmatch(r"[0-9]{0,6}", visit.query_value("n")):
        raise NotFound("there is no such artifact")
    file = await visit.gateway.call_records.artifact(visit.caller, visit.id, int(visit.query_value("n") or 0))
    return download(file.name, file.media_type, file.content)


ROUTES: Routes = {("GET", "/console/call/raw"): raw, ("GET", "/console/call/artifact"): artifact}
