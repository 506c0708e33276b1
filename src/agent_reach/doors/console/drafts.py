"""A form that is sent after its sign-in has ended: nothing is done, and its author gets it back, filled in.

The form's page is shown by its GET handler with the draft in `page.form`, so a template that fills its fields from
`form` needs nothing more.
"""

from starlette.responses import Response

from agent_reach.doors.console import sign_in
from agent_reach.doors.console.rendering import link
from agent_reach.doors.console.visit import DRAFT, Page, Visit, redirect
from agent_reach.services.drafts import Drafts


async def hold(page: Page) -> Response:
    """Redirects to the form's page, by way of signing in unless they have done that already."""
    fields = {name: value for name, value in page.form.items() if name != "csrf"}
    key = await Drafts(page.gateway.runtime).keep(page.form_author, fields)
    if key is None:
        return redirect(sign_in.PATH)
    wanted = sign_in.page_wanted(page.address(**{DRAFT: key}))
    if wanted == sign_in.HOME:  # the address was too long
        wanted = link(wanted, **{DRAFT: key})
    return redirect(wanted) if page.viewer else redirect(sign_in.PATH, next=wanted)


async def restore(visit: Visit) -> None:
    if key := visit.query_value(DRAFT):
        fields = await Drafts(visit.gateway.runtime).take(visit.caller, key)
        visit.page.form = fields or {}
        visit.page.unsaved = "unsaved_lost" if fields is None else "unsaved_restored"
