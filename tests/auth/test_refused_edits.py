"""An edit that is refused still takes access away, gives none, and shows."""

import json
from copy import deepcopy

import pytest
import yaml

from agent_reach.auth.directory import Directory
from agent_reach.auth.first_start import create_people
from agent_reach.auth.revocation import Revocation, common_globs
from agent_reach.auth.salvage import looks_cut_off
from agent_reach.config.loader import load_config
from support.console import Console
from support.people import AGENTS, USERS, listed, token_of
from support.upstream import schema
from support.waiting import soon

#: Its keys and words are decoys for whatever looks for the lists of people.
TOOL = {
    "name": "invite",
    "description": "Don't list users: [or agents]",
    "input_schema": schema(users="array"),
    "execution": {"channel": "http", "method": "POST", "endpoint": "http://127.0.0.1:9/", "body": {"users": []}},
}
GOOD = {
    "language": "en",
    "users": listed(USERS),
    "agents": listed(AGENTS),
    "external_users": {"roles": ["customer", "member"]},
    "registry": [TOOL],
}
STYLES = {
    "yaml": lambda keys: yaml.safe_dump(keys, sort_keys=False),
    "wrapped": lambda keys: yaml.safe_dump({"reach": keys}, sort_keys=False, default_flow_style=None),
    "people-last": lambda keys: yaml.safe_dump(keys),
    "json": lambda keys: json.dumps(keys),
    "json-with-tabs": lambda keys: json.dumps({"reach": keys}, indent="\t"),
}
SLIPS = {
    "none": lambda text: text,
    "unknown key": lambda text: text.replace("language", "langauge"),
    "stray quote": lambda text: text.replace("invite", '"invite'),
    "open bracket": lambda text: text.replace('"POST"', '["POST"').replace(": POST", ": [POST"),
    "missing colon": lambda text: text.replace("language:", "language").replace('"language":', '"language"'),
    "junk at the end": lambda text: f"{text}\n}}]: [\n",
}


@pytest.fixture
def narrow(tmp_path):
    """Gives the directory that a good file leaves after an edit to it."""

    def after(edited, good=STYLES["yaml"](GOOD), guest_opens_tools=False):  # noqa: B008
        path = tmp_path / ("config.json" if good.startswith("{") else "config.yaml")
        path.write_text(good)
        config = load_config(path)
        path.write_text(edited if isinstance(edited, str) else STYLES["yaml"](edited))
        return Revocation(config, Directory(config), guest_opens_tools=guest_opens_tools).narrowed()

    return after


def admitted(directory):
    return {name for name in USERS | AGENTS if directory.holder_of(token_of(name).encode())}


def edited(who, **keys):
    """A key that is None is left out."""
    settings = deepcopy(GOOD)
    entry = next(each for each in settings["users"] + settings["agents"] if each["name"] == who)
    entry.update(keys)
    for key in [key for key in keys if keys[key] is None]:
        del entry[key]
    return settings


EVERYONE = set(USERS | AGENTS)


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
@pytest.mark.parametrize("slip", SLIPS.values(), ids=SLIPS)
def test_a_removal_is_found_past_a_slip_elsewhere(narrow, style, slip):
    fewer = {**GOOD, "users": GOOD["users"][1:-1], "agents": GOOD["agents"][:1], "external_users": {"roles": "member"}}
    directory = narrow(slip(style(fewer)), style(GOOD))
    assert admitted(directory) == {"tao", "ada", "fin", "bot"}
    assert directory.external.roles == ("member",)
    assert directory.users["ada"].roles == ("admin", "clerk")


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
@pytest.mark.parametrize("slip", SLIPS.values(), ids=SLIPS)
def test_a_whole_key_can_be_removed(narrow, style, slip):
    plain = {**GOOD, "registry": [{**TOOL, "description": "Invite"}]}
    fewer = {key: value for key, value in plain.items() if key not in ("agents", "external_users")}
    directory = narrow(slip(style(fewer)), style(plain))
    assert (admitted(directory), directory.external) == (set(USERS), None)


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_no_start_of_the_file_locks_everybody_out(tmp_path, style):
    (path := tmp_path / "config.yaml").write_text(text := style(GOOD).replace("\t", "  "))
    config = load_config(path)
    for length in range(0, len(text), 3):
        if not looks_cut_off(text[:length], text):
            path.write_text(text[:length])
            left = admitted(Revocation(config, Directory(config), guest_opens_tools=False).narrowed())
            assert left == EVERYONE if text.startswith("{") else left, text[:length]


@pytest.mark.parametrize(
    ("text", "is_cut"),
    [("a: 1", True), ("a: 12\nb", True), ("a: 12", False), ("a: 12\n", False), ("a: 12\nb: 34\nc: 5", False)],
)
def test_a_file_that_breaks_off_inside_a_line(text, is_cut):
    assert looks_cut_off(text, "a: 12\nb: 34\nc: 56\n") == is_cut


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("users:\n-", "usres:\n-"),
        ("\nagents:", "\n  agents:"),
        ("- name: ada", "<<<<<<< HEAD\n- name: ada"),
        ("- name: ada", "\t- name: ada"),
        ("- name: ada", "- nmae: ada"),
        ("- name: ada", "- name: ${REACH_UNSET}"),
        ("  token: token-of-ada", "token: token-of-ada"),
        ("  token: token-of-ada", "  tokne: token-of-ada"),
        ("  roles:\n  - finance", "  rols:\n  - finance"),
        ("  roles:\n  - finance", "  roles: {finance: 1}"),
        ("\nagents:", "\n- {name: ada, token: a-copied-entry-with-another-token}\nagents:"),
        ("\nregistry:", "\nusers: [{name: new}]\nregistry:"),
        ("users:\n-", "users: 7\nformer:\n-"),
    ],
)
def test_a_slip_in_a_list_takes_nothing_from_those_in_it(narrow, old, new):
    text = STYLES["yaml"](GOOD)
    assert old in text
    assert narrow(text).differences(narrow(text.replace(old, new, 1))) == []


@pytest.mark.parametrize(
    "entry",
    ["{name: new, token: short}", "{name: new, token: '${REACH_UNSET}'}", "{name: new, roles: [a，b]}", "7", "{}"],
)
def test_a_bad_entry_does_not_hide_the_removal_of_another(narrow, entry):
    text = STYLES["yaml"]({**GOOD, "users": GOOD["users"][1:]}).replace("\nagents:", f"\n- {entry}\nagents:")
    directory = narrow(text)
    assert admitted(directory) == EVERYONE - {"mei"} and "new" not in directory.users


def test_comments_and_anchors_survive_a_syntax_error(narrow):
    good = f"""
external_users: {{roles: &staff [clerk]}}
users:  # people
  - {{name: mei, token: {token_of("mei")}, roles: *staff}}
  - {{name: tao, token: {token_of("tao")}}}
# the programs
agents: [{{name: bot, token: {token_of("bot")}}}]  # it's one [so far
"""
    directory = narrow(good.replace("  - {name: tao", "#  - {name: tao") + "registry: [\n", good)
    assert (admitted(directory), directory.users["mei"].roles) == ({"mei", "bot"}, ("clerk",))


@pytest.mark.parametrize("token", ["a-new-token-for-mei", "short", "${REACH_UNSET}", None, token_of("tao")])
def test_a_replaced_token_stops_and_its_successor_waits(narrow, token):
    directory = narrow(edited("mei", token=token))
    assert admitted(directory) == EVERYONE - {"mei"}
    assert directory.holder_of(b"a-new-token-for-mei") is None
    assert directory.holder_of(token_of("tao").encode()).user_name == "tao"


def test_losing_every_variable_locks_nobody_out_but_emptied_lists_do(narrow):
    unset = {"users": [{"name": name, "token": "${REACH_UNSET}"} for name in ("mei", "ada")], "agents": []}
    assert admitted(narrow(unset)) == {"mei", "ada"}
    assert admitted(narrow({"users": [], "agents": [], "langauge": "en"})) == set()


@pytest.mark.parametrize(
    ("who", "key", "written", "held"),
    [
        ("ada", "roles", ["clerk", "finance"], ("clerk",)),
        ("ada", "roles", None, ()),
        ("mei", "roles", ["guest"], ("guest",)),
        ("gus", "roles", ["admin"], ("guest",)),
        ("mei", "department", "west", None),
        ("ada", "department", "west", None),
        ("bot", "acts_for", ["mei"], ("mei",)),
        ("bot", "acts_for", None, ()),
        ("bot", "tools", "query_*", ("query_*",)),
        ("bot", "scopes", ["personal"], ("personal",)),
    ],
)
def test_only_what_both_files_give_is_held(narrow, who, key, written, held):
    directory = narrow(edited(who, **{key: written}))
    assert getattr((directory.users | directory.agents)[who], key) == held


def test_someone_made_a_guest_gets_no_tool_for_guests(narrow):
    assert admitted(narrow(edited("mei", roles=["guest"]), guest_opens_tools=True)) == EVERYONE - {"mei"}


@pytest.mark.parametrize(
    ("had", "given", "held"),
    [
        (("query_*",), ("*",), ("query_*",)),
        (("query_*", "pay"), ("query_stock", "refund"), ("query_stock",)),
        (("query_*",), ("query_order_*",), ("query_order_*",)),
        (("a?",), ("a*",), ("a?",)),
        (("*b*",), ("[ab]",), ()),
        (("query_*",), ("*_stock",), ()),
    ],
)
def test_globs_are_only_narrowed(had, given, held):
    assert common_globs(had, given) == held


async def refused_at(api):
    health = await api.client("nobody").get("/healthz")
    assert health.status_code == 200 and health.json().keys() <= {"status", "edit_refused_at"}
    return health.json().get("edit_refused_at")


async def save(api, folder, text):
    """Returns once the gateway has taken or refused it."""
    before = await refused_at(api)
    path = folder / "config.yaml"
    path.unlink() if text is None else path.write_text(text)

    async def is_judged():
        return await refused_at(api) != before

    await soon(is_judged)


async def statuses(api, *names):
    return [(await api.client(name).get("/v1/tools")).status_code for name in names]


@pytest.mark.parametrize(
    "mistake",
    [{"registry": [{"name": "a", "timeuot": 1}]}, {"registry": [{"file": "missing.jsonl"}]}, {"redis": "${REACH_NO}"}],
)
async def test_a_removed_person_is_out_until_a_good_edit(open_api, upstream, tmp_path, mistake):
    api = await open_api(upstream.write("pay", gate="approve"), external_users={"roles": ["clerk"]})
    good = (tmp_path / "config.yaml").read_text()
    waiting = (await api.client("bot", "mei").post("/v1/calls", json={"tool": "pay"})).json()["action_id"]
    users = listed({"ada": USERS["ada"], "new": {"roles": ["admin"]}})
    async with Console(api.url) as mei:
        await mei.sign_in("mei")
        await save(api, tmp_path, json.dumps({**json.loads(good), "users": users, **mistake}))
        assert not await mei.is_signed_in()
    assert await statuses(api, "mei", "new", "ada", "bot") == [401, 401, 200, 200]
    assert (await api.client("bot", "mei").get("/v1/tools")).status_code == 403
    decided = await api.client("ada").post(f"/v1/calls/{waiting}/decision", json={"approve": True})
    assert decided.json()["status"] == "denied" and not upstream.received
    await save(api, tmp_path, good)
    assert await statuses(api, "mei", "new") == [200, 401] and await refused_at(api) is None


async def test_a_lost_file_neither_locks_out_nor_lets_back_in(open_api, tmp_path):
    api = await open_api()
    settings = json.loads((tmp_path / "config.yaml").read_text())
    await save(api, tmp_path, json.dumps({**settings, "users": settings["users"][1:], "langauge": "en"}))
    for text in ("", None, json.dumps(settings)[:150], json.dumps({**settings, "langauge": "en"})):
        await save(api, tmp_path, text)
        assert await statuses(api, "mei", "gus", "superbot") == [401, 200, 200]


async def test_a_valid_start_of_the_served_file_is_not_taken_for_an_edit(open_api, tmp_path):
    api = await open_api()
    text = yaml.safe_dump(json.loads((tmp_path / "config.yaml").read_text()), sort_keys=False)
    await save(api, tmp_path, "")
    await save(api, tmp_path, text)
    await save(api, tmp_path, text[: text.index("mei") + 2])
    assert await statuses(api, "mei", "superbot") == [200, 200]


async def test_an_open_mcp_session_ends_with_its_holder(open_api, tmp_path):
    api = await open_api()
    bot = api.client("bot")
    bot.headers["Accept"] = "application/json, text/event-stream"
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    opened = await bot.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    bot.headers["Mcp-Session-Id"] = opened.headers["mcp-session-id"]
    ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
    assert (await bot.post("/mcp", json=ping)).status_code == 200
    await save(api, tmp_path, json.dumps({"users": listed(USERS), "langauge": "en"}))
    assert (await bot.post("/mcp", json=ping)).status_code == 401


async def test_the_generated_people_follow_their_own_file(open_api, tmp_path):
    create_people(path := tmp_path / ".reach/tokens.json")
    people = json.loads(path.read_text())
    api = await open_api(users=[], agents=[])
    path.write_text(json.dumps({"users": [*people["users"], {"name": "new", "token": "short"}]}))
    await soon(lambda: refused_at(api))
    for key, status in (("users", 200), ("agents", 401)):
        headers = {"Authorization": f"Bearer {people[key][0]['token']}"}
        assert (await api.client("nobody").get("/v1/tools", headers=headers)).status_code == status


async def test_every_page_tells_of_it_and_only_an_admin_sees_why(open_api, tmp_path, caplog):
    api = await open_api(credentials={"shop": {"bearer": "key-of-the-shop"}})
    good = (tmp_path / "config.yaml").read_text()
    slips = [{"name": "a", "token a-brand-new-token": None}, {"name": "b", token_of("tao"): 1}, {"key-of-the-shop": 1}]
    async with Console(api.url) as ada, Console(api.url) as mei, Console(api.url) as stranger:
        await ada.sign_in("ada")
        await mei.sign_in("mei")
        mei.headers["Accept-Language"] = "zh-CN"
        await save(api, tmp_path, json.dumps({**json.loads(good), "users": listed(USERS) + slips}))
        for path in ("", "/calls", "/tasks", "/tools", "/dashboard", "/nothing"):
            page = (await ada.get(f"/console{path}")).text
            assert "was refused at" in page and page.count("unknown key") == 3
            assert not [each for each in ("brand-new", "of-tao", "of-the-shop") if each in page + caplog.text]
            page = (await mei.get(f"/console{path}")).text
            assert "配置的修改" in page and "unknown key" not in page
        assert "unknown key" not in (await stranger.get("/console")).text
        await save(api, tmp_path, good)
        assert "was refused" not in (await ada.get("/console")).text


async def test_an_edit_to_the_dot_env_file_is_noticed(open_reach, tmp_path, caplog):
    caplog.set_level("INFO", "agent_reach")
    await open_reach()
    (tmp_path / ".env").write_text("REACH_ANY=1\n")
    await soon(lambda: "was reloaded" in caplog.text)
