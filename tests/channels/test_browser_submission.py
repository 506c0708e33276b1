"""A browser write is `ok` only if what was typed went out, and the site took it."""

import pytest
from websockets.asyncio.server import serve

from support.pages import browser_tool, page
from support.upstream import Answer

FILL = {"fill": "[name=q]", "value": "{{ args.q }}"}
CLICK = {"click": "#go"}
POST = "fetch('/done', {method: 'POST', body: JSON.stringify({q: document.querySelector('[name=q]').value})})"
SIGN_IN = '<form method="post" action="/session"><input name="user"><input type="password"><button>Log in</button>'
SIGNING_IN = [{"fill": "input", "value": "ann"}, {"fill": "[type=password]", "value": "pw"}, {"click": "button"}]
NOT_OK = ("error", "unknown")


def form(attributes="", field="", button="", method="post"):
    controls = f'<input name="q" {field}><button id="go" {button}>Go</button>'
    return f'<form method="{method}" action="/done" {attributes}>{controls}</form><p id="note"></p>'


def button(script, more=""):
    return f'<input name="q"><button id="go" onclick="{script}">Go</button><p id="note"></p><script>{more}</script>'


def moved(to):
    return Answer(b"", 303, {"Location": to})


@pytest.fixture
def call(open_reach, upstream):
    """Runs the steps on a page. A submission goes to /done."""

    async def run(html, *steps, q="1250", done=None, **keys):
        upstream.answer("form", page(html))
        upstream.answer("done", done or page("<p>Done</p>"))
        upstream.answer("login", page(SIGN_IN))
        for route in ("status", "collect", "analytics", "token", "list"):
            upstream.answer(route, {})
        tool = browser_tool(upstream.url, "form", *(steps or (FILL, CLICK)), **keys)
        return await (await open_reach(tool)).call("form", {"q": q} if tool["input_schema"]["properties"] else {})

    return run


STOPPED = {
    "handler": (form("onsubmit=\"alert('Period closed'); return false\""), "Period closed"),
    "required": (form().replace("<button", '<input name="city" required><button'), "city: Please fill out"),
    "pattern": (form(field='pattern="[a-z]+"'), "q: Please match"),
    "min": (form(field='type="number" min="2000"'), "greater than or equal to 2000"),
    "message": (button("note.textContent = 'No budget'"), 'the page says "No budget"'),
    "dead": (form(button='type="button"'), "no submission was seen after #go"),
    "confirm": (form("onsubmit=\"return !confirm('Keep editing?')\""), "Keep editing?"),
}


@pytest.mark.parametrize("case", STOPPED)
async def test_a_form_that_was_not_submitted_did_not_take_effect(call, upstream, case):
    html, reason = STOPPED[case]
    action = await call(html)
    assert (action.status, action.error["code"], upstream.got("done")) == ("error", "not_submitted", [])
    assert reason in action.summary and "It did not take effect" in action.summary


async def test_a_disabled_button_is_named(call):
    action = await call(form(button="disabled") + '<p role="alert">Account locked</p>', timeout=10)
    assert action.status == "error" and '#go stayed disabled; the page says "Account locked"' in action.summary


UNRELATED = {
    "image": button("new Image().src = '/status?q=1250'"),
    "poll": button("", "setInterval(() => fetch('/status?at=' + Date.now()), 1500)"),
    "awaited poll": button(
        "",
        """(async () => { for (;;) {
            await new Promise(go => setTimeout(go, 1200));
            await fetch(new Request('/status', {method: 'POST', body: new FormData()}));
        } })()""",
    ),
    "analytics": button("fetch('/analytics', {method: 'POST', body: '1250'})"),
    "click counter": button("fetch('/collect', {method: 'POST', body: 'click'})"),
    "beacon": button("navigator.sendBeacon('/status', 'click')"),
    "look-up": form("onsubmit=\"fetch('/status?q=1250'); return false\""),
    "check on leaving": form('onsubmit="return false"', "onchange=\"fetch('/status', {method: 'POST'})\""),
    "reload": button("location.reload()"),
}


@pytest.mark.parametrize("case", UNRELATED)
async def test_other_traffic_does_not_pass_for_the_submission_but_leaves_a_doubt(call, case):
    action = await call(UNRELATED[case])
    assert (action.status, action.error["code"]) == ("unknown", "not_submitted"), action.summary


SENT = {
    "get form": form(method="get"),
    "new window": form('target="_blank"'),
    "frame": form('target="out"', method="get") + '<iframe name="out"></iframe>',
    "fetch": form(f'onsubmit="{POST}; return false"'),
    "get by xhr": button("const x = new XMLHttpRequest(); x.open('GET', '/done'); x.send()"),
    "beacon": button("navigator.sendBeacon('/done', 'q=1250')"),
    "delayed": button(f"setTimeout(() => {POST}, 3000)"),
    "delayed form": form('onsubmit="setTimeout(() => this.submit(), 800); return false"'),
    "after a token": button(f"fetch('/token').then(() => setTimeout(() => {POST}, 1000))"),
    "beside a poll": button(POST, "setInterval(() => fetch('/absent', {method: 'POST'}), 100)"),
    "beside broken analytics": button(f"fetch('/telemetry', {{method: 'POST'}}); {POST}"),
    "from a queue": button("queued = 1", f"queued = 0; setInterval(() => {{ if (queued) {POST}; queued = 0 }}, 300)"),
    "enabled on leaving": form(field='onchange="go.disabled = false"', button="disabled"),
}


@pytest.mark.parametrize("case", SENT)
async def test_a_write_that_goes_out_is_ok(call, upstream, case):
    action = await call(SENT[case])
    assert (action.status, len(upstream.got("done"))) == ("ok", 1), action.summary


@pytest.mark.parametrize(("script", "status"), [("socket.send('pay')", "ok"), ("", "unknown")])
async def test_a_websocket_submits_but_its_heartbeat_does_not(call, upstream, script, status):
    frames = []

    async def listen(socket):
        async for frame in socket:
            frames.append(frame)

    async with serve(listen, "127.0.0.1", 0) as server:
        host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        opening = f"""go.disabled = true; socket = new WebSocket('ws://{host}');
            socket.onopen = () => {{ go.disabled = false; setInterval(() => socket.send('alive'), 700) }}"""
        action = await call(button(script, opening), allowed_domains=[upstream.url, host])
    assert (action.status, "pay" in frames) == (status, status == "ok"), action.summary


CLOSE = '<button id="close" onclick="this.remove()">Close</button>'
SEVERAL = {
    "receipt closed": (form(), [FILL, CLICK, {"click": "#close"}], page(CLOSE), "ok"),
    "link to a page with a broken widget": (
        '<a id="go" href="/done">Cancel</a>',
        [CLICK],
        page("<script>fetch('/absent')</script>"),
        "ok",
    ),
    "banner first": (CLOSE + form(), [{"click": "#close"}, FILL, CLICK], None, "ok"),
    "signs out": (form(), [FILL, CLICK, {"click": "a"}], page('<a href="/login">Log out</a>'), "ok"),
    "second page stops": (form(), [FILL, CLICK, CLICK], page(form('onsubmit="return false"')), "unknown"),
    "link after a stop": (
        form('onsubmit="return false"') + '<a href="/list">Orders</a>',
        [FILL, CLICK, {"click": "a"}],
        None,
        "unknown",
    ),
    "signs in, then stops": (
        SIGN_IN.replace("/session", "/done"),
        [*SIGNING_IN, CLICK],
        page(button("note.textContent = 'Closed'")),
        "unknown",
    ),
    "saves on leaving": (f'<input name="q" onchange="{POST}; this.value = \'\'">', [FILL], None, "ok"),
    "saves on a click beside": (
        f'<input name="q" onchange="{POST}"><h2>Cost</h2>',
        [FILL, {"click": "h2"}],
        None,
        "ok",
    ),
    "never saves": ('<input name="q">', [FILL], None, "unknown"),
    "declared unchecked": (button(""), [FILL, {**CLICK, "check": False}], None, "ok"),
}


@pytest.mark.parametrize("case", SEVERAL)
async def test_the_submission_is_found_among_the_steps(call, case):
    html, steps, done, status = SEVERAL[case]
    action = await call(html, *steps, done=done)
    assert action.status == status, action.summary


async def test_a_read_need_not_submit(call):
    action = await call(button("note.textContent = 'shown'"), CLICK, {"read": "#note", "as": "it"}, risk="read")
    assert action.output == {"it": "shown"}


ANSWERED = {
    "redirect to sign-in": (form(), moved("/login"), "unknown", "sign_in"),
    "sign-in in place": (form(), page(SIGN_IN), "unknown", "sign_in"),
    "script ignores sign-in": (button(POST), page(SIGN_IN), "unknown", "sign_in"),
    "script leaves": (button(f"{POST}.then(() => location = '/login')"), Answer({}), "unknown", "sign_in"),
    "get refused": (button("fetch('/done')"), Answer({}, 403), "error", "403"),
    "late failure": (button(f"setTimeout(() => {POST}, 700)"), Answer({}, 500), "unknown", "500"),
    "frame refused": (SENT["frame"], page("no", 422), "error", "422"),
}


@pytest.mark.parametrize("case", ANSWERED)
async def test_a_submission_that_the_site_did_not_take_is_not_ok(call, case):
    html, done, status, code = ANSWERED[case]
    action = await call(html, done=done)
    assert (action.status, action.error["code"]) == (status, code), action.summary


async def test_an_address_that_is_the_write_must_not_land_on_sign_in(call, upstream):
    action = await call("", {"goto": f"{upstream.url}/done"}, done=moved("/login"))
    assert (action.status, action.error["code"]) == ("unknown", "sign_in")


async def test_a_sign_in_box_on_every_page_is_no_sign_in_page(call):
    assert (await call(form() + SIGN_IN, done=page(f"<h1>Thanks</h1>{SIGN_IN}"))).status == "ok"


CHANGED = {
    "maxlength": ('maxlength="4"', "125000", "cut short"),
    "script": ('oninput="value = value.slice(0, 4)"', "125000", "cut short"),
    "mask": ("oninput=\"value = value.replace(/\\D/g, '')\"", "12.50", "changed"),
    "on leaving": ('onblur="value = Math.round(value)"', "12.75", "changed"),
    "number": ('type="number"', "0x10", "changed"),
}


@pytest.mark.parametrize("case", CHANGED)
async def test_a_changed_value_is_caught_before_it_is_submitted(call, upstream, case):
    field, value, how = CHANGED[case]
    action = await call(form(field=field), q=value)
    assert (action.status, upstream.got("done")) == ("error", [])
    assert f"the page {how} the value of [name=q]" in action.summary


async def test_a_value_that_another_fill_resets_is_caught(call, upstream):
    html = form().replace("<button", "<select onchange=\"q.value = ''\"><option>a<option>b</select><button")
    action = await call(html, FILL, {"fill": "select", "value": "b"}, CLICK)
    assert (action.error["code"], upstream.got("done")) == ("value_changed", [])


async def test_a_value_cut_while_submitting_is_unknown(call):
    action = await call(form('onsubmit="q.value = q.value.slice(0, 4)"'), q="125000")
    assert (action.status, action.error["code"]) == ("unknown", "value_changed")


async def test_a_read_does_not_look_up_a_value_that_was_cut(call):
    assert (await call(form(field='maxlength="2"', method="get"), risk="read")).status == "error"


async def test_formatting_and_a_declared_rewrite_go_through(call, upstream):
    grouping = "onblur=\"value = (+value).toLocaleString('en', {minimumFractionDigits: 2})\""
    html = form(field=grouping).replace("<button", '<input name="day" oninput="value = \'today\'"><button')
    action = await call(html, FILL, {"fill": "[name=day]", "value": "0", "check": False}, CLICK)
    assert (action.status, upstream.got("done")[0].body) == ("ok", b"q=1%2C250.00&day=today")


async def test_a_suggestion_can_still_be_picked(call, upstream):
    field = 'oninput="pick.hidden = false" onblur="pick.hidden = true"'
    pick = '<b id="pick" hidden onmousedown="document.forms[0].q.value = innerText">Beijing</b>'
    action = await call(form(field=field) + pick, FILL, {"click": "#pick"}, CLICK, q="Bei")
    assert (action.status, upstream.got("done")[0].body) == ("ok", b"q=Beijing")


@pytest.mark.parametrize("field", ['maxlength="9"', "onchange=\"alert(value + ' is weak'); form.action = '/absent'\""])
async def test_a_password_is_never_quoted(call, field):
    action = await call(form(field=f'type="password" {field}'), q="tr0ub4dor&3")
    assert action.status in NOT_OK and "tr0ub" not in f"{action.summary} {action.error} {action.warnings}"


async def test_a_fill_whose_argument_was_left_out_leaves_the_field_alone(open_reach, upstream):
    upstream.answer("form", page(form(field='value="555"')))
    upstream.answer("done", page("<p>Done</p>"))
    tool = browser_tool(upstream.url, "form", FILL, CLICK)
    tool["input_schema"]["required"] = []
    assert (await (await open_reach(tool)).call("form")).status == "ok"
    assert upstream.got("done")[0].body == b"q=555"
