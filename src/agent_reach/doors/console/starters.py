"""Schedules and subscriptions, with their last and next firing."""

from starlette.responses import Response

from agent_reach.core.messages import Translator
from agent_reach.doors.console.visit import Routes, Visit


async def listing(visit: Visit) -> Response:
    overview = visit.gateway.starters
    return await visit.page.render(
        "starters",
        schedules=await overview.schedules(visit.caller),
        subscriptions=await overview.subscriptions(visit.caller),
        say=Translator(visit.page.words.language),
    )


ROUTES: Routes = {("GET", "/console/starters"): listing}
