"""Files as editors and input methods leave them: the clean file's result, or a message that names the cause."""

import json
import os
import subprocess
import sys
from decimal import Decimal

import pytest
import yaml

from agent_reach import Reach
from agent_reach.config.documents import parse_yaml
from agent_reach.config.loader import load_config
from agent_reach.core.errors import ConfigError
from support.upstream import Answer

SKU = {"type": "string", "enum": ["007", "no", "1e3"]}
TOOL = {"name": "stock", "description": "查库存", "input_schema": {"type": "object", "properties": {"sku": SKU}}}
OPERATION = {"operationId": "stock", "summary": "查库存", "parameters": [{"name": "sku", "in": "query", "schema": SKU}]}
API = {"openapi": "3.0.0", "servers": [{"url": "http://127.0.0.1:9"}], "paths": {"/stock": {"get": OPERATION}}}
CONTENTS = {"config": {"registry": [TOOL]}, "file": [TOOL], "openapi": API}
FILES = ["config.yaml", "config.json", "file.yaml", "file.json", "file.jsonl", "openapi.yaml", "openapi.json"]
JSON_FILES = [name for name in FILES if ".json" in name]


def clean(name):
    kind, suffix = name.split(".")
    if suffix == "yaml":
        return yaml.safe_dump(CONTENTS[kind], allow_unicode=True).replace("'", "")
    return json.dumps(TOOL if suffix == "jsonl" else CONTENTS[kind], ensure_ascii=False) + "\n"


@pytest.fixture
def save(tmp_path):
    """Gives the configuration that is, or imports, the file."""

    def write(name, content):
        folder = tmp_path / "我的 配置"
        folder.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        if name.startswith("config"):
            return folder / name
        (folder / "main.yaml").write_text(f"registry: [{{{name.split('.')[0]}: ../我的 配置/{name}}}]", "utf-8")
        return folder / "main.yaml"

    return write


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", FILES)
def test_a_mark_windows_line_ends_and_blank_lines_change_nothing(save, name, codec):
    text = "\ufeff" + f"\n{clean(name)}".replace("\n", " \r\n\r\n")
    (tool,) = [each for each in Reach.from_config(save(name, text.encode(codec))).tools() if each["name"] == "stock"]
    assert tool["description"] == "查库存" and json.dumps(SKU["enum"]) in json.dumps(tool)


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("gbk", "is not UTF-8 text"), ("utf-32", "UTF-32"), ("utf-16-be", "UTF-16 without a byte-order mark")],
)
@pytest.mark.parametrize("name", FILES)
def test_another_encoding_is_named(save, name, encoding, cause):
    with pytest.raises(ConfigError, match=f"{name}: .*{cause}.*; save it as UTF-8"):
        Reach.from_config(save(name, clean(name).encode(encoding))).tools()


@pytest.mark.parametrize("is_served", [False, True])
def test_an_openapi_document_and_what_it_refers_to_may_be_utf_16(save, upstream, is_served):
    parts = {"api": {**API, "paths": {"/stock": {"$ref": "part"}}}, "part": {"get": OPERATION}}
    for name, part in parts.items():
        content = json.dumps(part, ensure_ascii=False).encode("utf-16")
        save(name, content)
        upstream.answer(name, Answer(content, headers={"Content-Type": "application/json; charset=utf-8"}))
    source = f"{upstream.url}/api" if is_served else "api"
    tools = Reach.from_config(save("config.yaml", f"registry: [{{openapi: '{source}'}}]")).tools()
    assert "查库存" in [each["description"] for each in tools]


@pytest.mark.parametrize("name", FILES)
def test_a_decimal_keeps_every_digit(save, name):
    digits = "1234567890.123456789012"
    text = clean(name).replace("string", "number").replace('"1e3"', "1e3").replace("1e3", digits)
    (tool,) = [each for each in Reach.from_config(save(name, text)).tools() if each["name"] == "stock"]
    assert repr(Decimal(digits)) in repr(tool)


async def test_a_long_decimal_is_sent_whole_and_can_be_a_timeout(save, upstream):
    digits = "12.000000000000000000001"
    execution = f"{{channel: http, method: POST, endpoint: '{upstream.url}/pay', body: {{rate: {digits}}}}}"
    config = save("config.yaml", f"registry: [{{name: pay, gate: none, timeout: {digits}, execution: {execution}}}]")
    upstream.answer("pay", {})
    async with Reach.from_config(config) as reach:
        assert (await reach.call("pay")).status == "ok"
    assert upstream.received[0].body == f'{{"rate":{digits}}}'.encode()


def test_a_bound_that_is_out_of_range_does_not_cost_an_openapi_document(save):
    text = clean("openapi.json").replace('"type": "string"', '"type": "string", "maximum": 1e999')
    assert "stock" in [each["name"] for each in Reach.from_config(save("openapi.json", text)).tools()]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (", ", "，", "full-width punctuation"),
        (": ", "：", "full-width punctuation"),
        (": ", ":\u3000", "full-width space"),
        ('"stock"', "“stock”", "plain double quotes"),
        ('"1e3"]', '"1e3",]', "trailing comma"),
        (", ", ", // 备注 ", "no comments"),
        ("查库存", "C:\\data", "backslash"),
    ],
)
@pytest.mark.parametrize("name", JSON_FILES)
def test_a_syntax_error_in_json_is_named(save, name, old, new, words):
    with pytest.raises(ConfigError, match=f"{name}: .*line 1.*{words}"):
        Reach.from_config(save(name, clean(name).replace(old, new, 1))).tools()


def test_a_list_saved_as_lines_is_named(save):
    with pytest.raises(ConfigError, match="one whole record a line"):
        Reach.from_config(save("file.jsonl", json.dumps([TOOL], indent=2))).tools()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("roles: [clerk，admin]", "roles: has full-width punctuation"),
        ("redact: phone、id_card", "redact: has full-width punctuation"),
        ("required: 【sku】", "required: has full-width punctuation"),
        ("enum: [男，女]", "enum: has full-width punctuation"),
        ("token: “abc”", "token: has curly quotes"),
        ("sku: {type：string}", "a plain colon and a space"),
        ("sku: {type:string}", "a plain colon and a space"),
        ("a:\n\u3000\u3000b: 1", "indent with plain spaces"),
        ("sku: {type: string，title: 编号}", "full-width comma"),
        ("li: {token: ${TOKEN}}", r"put \$\{…\} in quotes"),
    ],
)
def test_a_syntax_error_in_yaml_is_named(text, words):
    with pytest.raises(ConfigError, match=f"^line [12].*{words}"):
        parse_yaml(text)


def test_full_width_punctuation_that_is_meant_stays():
    text = "examples: [查库存，快]\nroles: ['甲，乙']\ndescription: “库存”：数量\nenum:\n- 是，已付"
    assert parse_yaml(text) == yaml.safe_load(text)
    assert parse_yaml("enum: [是，已付]", repeats=True) == {"enum": ["是，已付"]}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("enum: [007, 1e3, no, -0, 12]", ["007", "1e3", "no", "-0", 12]),
        ("{enum: [1.10, 12345678, true, null], type: [string, 'null']}", ["1.10", "12345678", "true", None]),
        ("{default: [1.10, 2], type: array, items: {type: string}}", ["1.10", "2"]),
        ("{example: 1.10, type: string}", "1.10"),
        ("x-labels: {no: [否, false], 007: 1.10, 1: 2}", {"no": ["否", "false"], "007": "1.10", "1": "2"}),
        ("args: {sku: 007, lot: 1e3, paid: no, rate: 1e-3}", {"sku": "007", "lot": "1e3", "paid": "no", "rate": 0.001}),
        ("command: [fetch, 1.10]", ["fetch", "1.10"]),
        ("maximum: 1e3", 1000.0),
        ("{default: 1e3, type: number}", 1000.0),
    ],
)
def test_a_value_is_not_retyped(text, value):
    assert repr(next(iter(parse_yaml(text).values()))) == repr(value)


@pytest.mark.parametrize(
    "token", ["0000000000000007", "12345678901234e3", "1234567890123456", "0x1F1F1F1F1F1F1F", "1_000_000_000_000"]
)
def test_a_token_is_what_was_written_or_set(save, monkeypatch, token):
    monkeypatch.setenv("REACH_TOKEN", token)
    for written in (token, "${REACH_TOKEN}", f"${{REACH_UNSET:-{token}}}"):
        settings = load_config(save("config.yaml", f"users:\n- name: li\n  token: {written}")).settings
        assert settings.users[0].token == token


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.yaml", "users: [{name: li, token: '${REACH_GBK}'}]", "REACH_GBK is not UTF-8"),
        ("file.jsonl", json.dumps({"name": "a", "description": "cut \ud83d"}), "description: holds half of a"),
        ("config.yaml", "language: !!bool maybe", "does not fit its !! tag"),
    ],
)
def test_what_is_not_text_is_named(save, monkeypatch, name, content, words):
    monkeypatch.setenv("REACH_GBK", os.fsdecode("测试".encode("gbk")))
    with pytest.raises(ConfigError, match=words):
        Reach.from_config(save(name, content)).tools()


def test_an_eval_file_from_windows_is_read_in_the_c_locale(save):
    config = save("config.yaml", clean("config.yaml") + "semantic_router: {enabled: false}")
    cases = config.with_name("问题 一.jsonl")
    cases.write_bytes('\ufeff{"query": "查库存", "tools": ["stock"]}\r\n\r\n'.encode("utf-16-le"))
    command = [sys.executable, "-c", "from agent_reach.cli import main; main()", "eval", cases, "--config", config]
    done = subprocess.run([*command, "--json"], env=os.environ | {"LC_ALL": "C"}, capture_output=True, check=True)
    assert json.loads(done.stdout)["misses"] == []
