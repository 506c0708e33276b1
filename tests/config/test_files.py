import json

import pytest

from agent_reach import Reach
from agent_reach.config.documents import parse_yaml
from agent_reach.core.errors import ConfigError

CLEAN = "reach:\n  registry:\n    - name: stock\n      description: 查库存\n"


@pytest.fixture
def tools(tmp_path):
    """The descriptions of the tools in a configuration, by name."""

    def load(content, name="config.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        listed = Reach.from_config(tmp_path / name).tools()
        return {each["name"]: each["description"] for each in listed if not each["name"].startswith("reach_")}

    return load


@pytest.mark.parametrize(
    "content", [CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), f"---\n{CLEAN}...\n", CLEAN.removeprefix("reach:\n")]
)
def test_a_file_as_editors_save_it(tools, content):
    assert tools(content) == {"stock": "查库存"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("gbk"), "save it as UTF-8"),
        (f"```yaml\n{CLEAN}```", "line 1: remove the Markdown fence"),
        (CLEAN.replace("name: ", "name:\u00a0"), "line 3: it has a non-breaking"),
        (CLEAN.encode("utf-32"), "save it as UTF-8"),
        (CLEAN.replace("  registry", "\tregistry"), "line 2: indent with spaces"),
        (CLEAN.replace("description: ", "description："), "line 4: it has a full-width colon"),
        ('store: "C:\\Users\\reach.db"', "single quotes"),
        (CLEAN + "      name: again\n", 'line 5, column 7: the key "name" appears twice'),
        (CLEAN + "      preview: {{ args.a }}\n", "needs quotes"),
        (CLEAN + "      timeuot: 5\n", 'registry[0] (stock): unknown key "timeuot"; did you mean "timeout"?'),
        (CLEAN + "      result: {select: 'length(a, b)'}\n", "(stock): result.select: length() takes 1"),
        (CLEAN + "      danger_level: 7\n", "(stock): danger_level"),
        (CLEAN + "      input_schema: {type: objekt}\n", "(stock): input_schema"),
        (CLEAN + "      output_schema: {$ref: 'https://schemas.invalid/a'}\n", "(stock): output_schema"),
        (CLEAN + "      compensation: nobody\n", "(stock): compensation"),
        (CLEAN + "    - name: stock\n", "registry[1] (stock): name"),
        (CLEAN + "    - {name: other, aliases: [stock]}\n", "(other): aliases"),
        (CLEAN + "    - name: reach_x\n", "(reach_x): name"),
        (CLEAN + "---\n" + CLEAN, "single document"),
        (CLEAN + "users: []\n", "indent it"),
        ("registry: &a [*a]", "holds itself"),
        ("users: [{name: li, token: '${REACH_UNSET}'}]", "users[0] (li).token: the environment variable REACH_UNSET"),
        ("users: [{name: li, token: '${LI-TOKEN}'}]", "(li).token: write a variable as"),
        ("store: '${A:-${B}}'", "cannot be another variable"),
        ("credentials: {shop: {bearer: 1.10}}", "credentials.shop.bearer: must be text"),
        ("timezone: Mars/Base", "timezone"),
    ],
)
def test_a_mistake_is_named_with_its_place(tools, content, words):
    with pytest.raises(ConfigError) as caught:
        tools(content)
    assert str(caught.value).startswith("config.yaml: ")
    assert words in str(caught.value)


def test_the_environment_is_read_once(tools, monkeypatch):
    monkeypatch.setenv("REACH_A", "${REACH_B}")
    found = tools(CLEAN.replace("查库存", "'${REACH_A} ${REACH_B:-b} $${C} ${{ d }}'"))
    assert found == {"stock": "${REACH_B} b ${C} ${{ d }}"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[007, no, on, 12:30, 2026-01-05, 0x1F, 1_000]", ["007", "no", "on", "12:30", "2026-01-05", "0x1F", "1_000"]),
        ("[7, 0.50, true, null]", [7, 0.5, True, None]),
        ("{version: 1.10, body: {version: 1.5}}", {"version": "1.10", "body": {"version": 1.5}}),
        ("{headers: {V: 1.10}, query: {v: [12e3]}}", {"headers": {"V": "1.10"}, "query": {"v": ["12e3"]}}),
        ("{type: string, enum: [1.10, 2]}", {"type": "string", "enum": ["1.10", "2"]}),
        ("[&a {x: 1, y: 1}, {<<: *a, y: 2}]", [{"x": 1, "y": 1}, {"x": 1, "y": 2}]),
    ],
)
def test_yaml_values_are_kept_as_written(text, value):
    assert parse_yaml(text) == value


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", '\ufeff{"name": "a"}\r\n\r\n{"name": "b"}\r\n{"name": "c"}'),
        ("t.json", '[{"name": "a"}, {"name": "b"}, {"name": "c"}]'),
        ("t.yaml", "- name: a\n- name: b\n- name: c\n"),
    ],
)
def test_a_file_of_tools(tools, tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    entry = {"file": name, "prefix": "x_", "exclude": ["x_c"], "overrides": {"x_b": {"description": "new"}}}
    assert tools(json.dumps({"registry": [entry]}), "config.json") == {"x_a": "x_a", "x_b": "new"}


@pytest.mark.parametrize(
    ("line", "keys", "words"),
    [
        ('{"name": ', "", "t.jsonl: line 2"),
        ('{"name": "b", "timeout": NaN}', "", "line 2: NaN"),
        ('{"name": "b", "rsk": "read"}', "", r't.jsonl line 2 \(b\): unknown key "rsk"'),
        ("", "overrides: {z: {}}", 'no tool named "z"'),
    ],
)
def test_a_mistake_in_a_file_of_tools(tools, tmp_path, line, keys, words):
    (tmp_path / "t.jsonl").write_text('{"name": "a"}\n' + line)
    with pytest.raises(ConfigError, match=words):
        tools(f"registry: [{{file: t.jsonl, {keys}}}]")
