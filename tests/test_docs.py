"""The docs' examples run, and the commands and the links in them exist."""

import ast
import inspect
import json
import re
import shlex
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt
from openai import AsyncOpenAI

from agent_reach import Reach
from agent_reach.app.gateway import Gateway
from agent_reach.cli import app
from agent_reach.config.documents import parse_yaml
from agent_reach.config.loader import load_config
from agent_reach.config.settings import Settings
from agent_reach.credentials.cipher import audit_key_of
from agent_reach.credentials.vault import Vault
from agent_reach.store.database import Database
from agent_reach.store.engines import store_url
from support import soap
from support.certificates import issue
from support.model import Model, call
from support.people import write_config
from support.upstream import schema

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): MarkdownIt().enable("table").parse(path.read_text("utf-8"))
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
CLI = typer.main.get_command(app)

#: What the examples refer to without declaring it.
PEOPLE = {"users": [{"name": "li"}], "agents": [{"name": "buyer", "acts_for": ["li"]}]}
ELSEWHERE = {
    **PEOPLE,
    "credentials": {"shop": {"bearer": "token-of-the-shop"}},
    "workflows": {"restock": {"steps": [{"id": "stock", "tool": "query_stock"}]}},
}
TOOLS = {"query_stock": "read", "delayed_stock": "read", "query_order": "read", "create_order": "write"}
#: The requests that each page's Python makes.
SENT = {
    "docs/connect/connectors.md": ["GET /orders/7"],
    "docs/control/checks.md": [],
    "docs/agents/frameworks.md": ["POST /model/v1/chat/completions", "GET /query_stock"],
    "docs/agents/agent.md": ["POST /model/v1/chat/completions", "GET /query_stock", "POST /model/v1/chat/completions"],
    "docs/reference/python.md": ["POST /create_order"],
}


def blocks(page, language):
    return [token for token in PAGES[page] if token.type == "fence" and token.info == language]


def inline(page, *kinds):
    return [child for token in PAGES[page] for child in token.children or () if child.type in kinds]


def examples(language):
    return [
        pytest.param(block.content, id=f"{page}:{block.map[0] + 1}")
        for page in PAGES
        for block in blocks(page, language)
    ]


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """The docs name hosts that are not ours. A look-up is refused, and fails the test even if that is swallowed."""
    refused = []
    look_up = socket.getaddrinfo

    def guarded(host, *args, **keys):
        if host != "127.0.0.1":
            refused.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return look_up(host, *args, **keys)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not refused


@pytest.fixture
def folder(tmp_path):
    """Holds the files that the examples name. A Python block that starts with a path is that file."""
    search = {"post": {"operationId": "searchOrders", "responses": {}}}
    login = soap.wrapper("Login", soap.element("user"), soap.element("password"))
    files = {
        "shop.json": json.dumps({"openapi": "3.1.0", "paths": {"/orders/search": search, "/orders": {"delete": {}}}}),
        "oms.wsdl": soap.wsdl(soap.ECHO + login, header=True).replace("Order", "GetOrder"),
        "reports/today.txt": "",
        "certs/README": "",
    }
    for example in examples("python"):
        if path := re.match(r"# (\S+\.py)\n", example.values[0]):
            files[path[1]] = example.values[0]
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    issue(tmp_path / "certs", "reach", issue(tmp_path / "certs", "ca"))
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("create table stock (sku, qty)")
    return tmp_path


def whole(fragment):
    """A configuration, from some of its keys, some of a tool's, or some of an `execution`'s."""
    if fragment.keys() <= {"success", "errors"}:
        fragment = {"execution": {"channel": "http", "endpoint": "https://shop.example/", **fragment}}
    if not fragment.keys() <= Settings.model_fields.keys():
        fragment = {"registry": [{"name": "example", **fragment}]}
    registry = fragment.get("registry", [])
    declared = {entry.get("name") for entry in registry}
    stubs = [{"name": name, "risk": risk} for name, risk in TOOLS.items() if name not in declared]
    return {**ELSEWHERE, **fragment, "registry": registry + stubs}


async def set_values(text, folder, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, f"value-of-{name}".replace("_", "-"))
    for name in re.findall(r"\$\{secret:(\w+)\}", text):
        database = Database(store_url(Settings().store, folder), audit_key_of(folder))
        await database.open()
        await Vault(database, folder).set(name, f"value-of-{name}")
        await database.close()


@pytest.mark.parametrize("text", examples("yaml"))
async def test_a_yaml_example_loads(text, folder, monkeypatch):
    await set_values(text, folder, monkeypatch)
    settings = whole(parse_yaml(text))
    (folder / "config.yaml").write_text(json.dumps(settings), "utf-8")
    tools = Gateway(
        load_config(folder / "config.yaml")
    ).snapshot.registry.index.compiled_tools  # as `check` does: never opened
    wanted = [entry for entry in settings["registry"] if "mcp" not in entry]  # a server's tools come when it is up
    assert sum(not tool.builtin for tool in tools) >= len(wanted)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.yaml")), ids=lambda path: path.name)
async def test_an_example_configuration_loads(path, tmp_path, monkeypatch):
    await set_values(path.read_text("utf-8"), tmp_path, monkeypatch)
    assert Gateway(load_config(path)).snapshot.settings.users


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
async def test_a_pages_python_runs(page, upstream, tmp_path, monkeypatch):
    """Its blocks run in order and share their names, with an open gateway and a model's client at hand."""
    tools = [
        upstream.tool("query_stock", args=schema(sku="string")),
        upstream.write("create_order", args=schema(sku="string", quantity="integer")),
    ]
    upstream.answer("orders", {"state": "paid"})
    model = Model(upstream, call("query_stock", sku="87234"), "It is.").settings()
    monkeypatch.chdir(tmp_path)
    async with (
        Reach.from_config(write_config(tmp_path, tools, model=model, **PEOPLE)) as reach,
        AsyncOpenAI(base_url=model["base_url"], api_key=model["api_key"]) as client,
    ):
        messages = [{"role": "user", "content": "Is 87234 in stock?"}]
        names = {"__name__": "example", "reach": reach, "client": client, "model": model["name"], "messages": messages}
        for block in blocks(page, "python"):
            source = "\n" * (block.map[0] + 1) + re.sub(r"https://[\w.]+\.example", upstream.url, block.content)
            outcome = eval(compile(source, ROOT / page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
            if inspect.isawaitable(outcome):
                await outcome
    assert [f"{request.method} {request.path}" for request in upstream.received] == SENT.get(page, [])


def commands(group=CLI, path=()):
    """Each command's words, with its options."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), {"--help", *(o for each in command.params for o in each.opts + each.secondary_opts)}


OPTIONS = dict(commands())


def command_lines(page):
    """What follows `agent-reach`, and any code that starts with a command's name and goes on."""
    spans = [span.content for span in inline(page, "code_inline")]
    for text in spans + [line for block in blocks(page, "sh") for line in block.content.splitlines()]:
        first, _, rest = text.partition(" ")
        if rest and first in ("agent-reach", *CLI.commands):
            yield shlex.split(rest if first == "agent-reach" else text, comments=True)
        elif first == "scripts/demo":
            yield ["demo", *shlex.split(rest, comments=True)]


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_exist(page):
    for words in command_lines(page):
        if len(words) == 1 and any(words[0] in each.opts for each in CLI.params):
            continue
        options = OPTIONS.get(tuple(words[:1])) or OPTIONS.get(tuple(words[:2]))
        assert options, f"no such command: {words}"
        assert {word for word in words if word.startswith("--")} <= options, words
    alone = {found[1] for span in inline(page, "code_inline") if (found := re.match(r"(--[\w-]+)( |$)", span.content))}
    assert alone - {"--no-sandbox"} <= set().union(*OPTIONS.values())  # that one is Chromium's


def test_the_table_of_commands_has_each_with_its_own_options():
    rows = re.findall(r"^\| (`.*?) \|(.*)", (ROOT / "docs/reference/cli.md").read_text("utf-8"), re.MULTILINE)
    listed = set()
    for names, job in rows:
        named = {tuple(re.findall(r"(?<!\S)[a-z]+", span)) for span in re.findall(r"`(.*?)`", names)}
        assert named <= OPTIONS.keys()
        assert set(re.findall(r"--[\w-]+", names + job)) <= set().union(*(OPTIONS[each] for each in named)), names
        listed |= named
    assert listed == OPTIONS.keys()


def anchors(page):
    """As GitHub makes them."""
    tokens = PAGES[page]
    titles = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    for token in inline(page, "link_open", "image"):
        link = urlsplit(token.attrs.get("href") or token.attrs["src"])
        if link.scheme:
            continue
        target = ((ROOT / page).parent / unquote(link.path)).resolve() if link.path else ROOT / page
        assert target.exists(), link.geturl()
        if link.fragment:
            assert unquote(link.fragment) in anchors(target.relative_to(ROOT).as_posix()), link.geturl()


def test_the_index_links_every_page():
    indexes = ("docs/README.md", "docs/connect/channels/README.md")
    linked = {
        ((ROOT / index).parent / urlsplit(link.attrs["href"]).path).resolve()
        for index in indexes
        for link in inline(index, "link_open")
    }
    assert set(ROOT.glob("docs/**/*.md")) - linked <= {ROOT / "docs/README.md"}


def strings_in_source():
    return "\n".join(
        node.value
        for path in ROOT.glob("src/agent_reach/**/*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )


def test_troubleshooting_quotes_the_real_messages():
    """An ellipsis stands for a value that the message fills in."""
    source = strings_in_source()
    page = (ROOT / "docs/start/troubleshooting.md").read_text("utf-8")
    first_cells = re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)
    messages = [message for cell in first_cells for message in re.findall(r"`(.*?)`", cell)]
    assert messages
    assert [part for message in messages for part in message.split("…") if part.strip() not in source] == []


async def test_the_example_of_a_script_runs(open_reach, upstream):
    (block,) = blocks("docs/agents/scripts.md", "py")
    issues = [{"labels": [{"name": "bug"}]}]
    reach = await open_reach(
        upstream.tool("list_issues", issues, issues, [], args=schema(state="string", page="integer"))
    )
    assert (await reach.call("reach_run", {"code": block.content})).output == {"bug": 2}
