import os
import sys
from decimal import Decimal

import pytest

from agent_reach.core.errors import ConfigError
from support.upstream import schema
from support.waiting import soon

ECHO = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]


@pytest.fixture
def run(open_reach):
    async def call(command, args=None, keys=None, **execution):
        used = {name: {} for name in "ab" if f"{{{name}}}" in str(command)}
        tool = {"name": "run", "gate": "none", "input_schema": schema("", **used), **(keys or {})}
        reach = await open_reach({**tool, "execution": {"channel": "cli", "command": command, **execution}})
        return await reach.call("run", args or {})

    return call


def python(code):
    return [sys.executable, "-c", f"import json, os, sys; {code}"]


@pytest.mark.parametrize(
    ("words", "args", "given"),
    [
        (["{a}", "{b}"], {"a": "x y; $(id) 货", "b": "{a}"}, ["x y; $(id) 货", "{a}"]),
        (["--n={a}", "--m={b}", "{c}", "{}"], {"a": 5}, ["--n=5", "{c}", "{}"]),
        (["{a}", "{b}"], {"a": ["x", "y z"], "b": {"k": True}}, ["x", "y z", '{"k":true}']),
    ],
)
async def test_an_argument_is_one_word(run, words, args, given):
    assert (await run([*ECHO, *words], args)).output == given


@pytest.mark.parametrize("value", ["--force", -1, ["x", "-f"], "a\0b", "", pytest.param("x" * 100_001, id="long")])
async def test_what_could_be_an_option_is_refused_before_the_gate(run, value):
    action = await run([*ECHO, "{a}-old" if value == "" else "{a}"], {"a": value}, {"gate": "confirm"})
    assert action.status == "param_error"


async def test_an_undeclared_argument_cannot_replace_a_scripts_braces(run):
    action = await run([*ECHO, "{print}"], {"print": "other"}, {"input_schema": {"type": "object"}})
    assert action.output == ["{print}"]


async def test_in_a_shells_script_an_argument_is_a_plain_word(run):
    assert (await run(["sh", "-c", "echo {a}"], {"a": "货-1"})).output == "货-1\n"
    assert (await run(["sh", "-c", "echo {a}"], {"a": "x; echo y"})).status == "param_error"
    assert (await run(["sh", "-c", 'echo "$1"', "sh", "{a}"], {"a": "x; y"})).output == "x; y\n"


@pytest.mark.parametrize(
    ("command", "fits", "unfit"),
    [
        (["sh", "-c", 'echo "{a}"'], ["x y", "你好，世界", ""], ['"', "$HOME", "x; y", "x -f"]),
        (["env", "bash", "-euo", "pipefail", "-c", "echo '{a}'"], ["x y"], ["'"]),
        (["sh", "-c", 'echo "$(echo {a})"'], ["x"], ["x y"]),
        (["sh", "-c", 'echo ""{a}""'], ["x"], ["x y", ""]),
        ([sys.executable, "-X", "utf8", "-c", "print('{a}')"], ["x; $(y) 货?"], ["'+str(1)+'", "\\", "x\ny"]),
        ([sys.executable, "-Oc", "x = 'x'  # it's\nprint({a})"], ["x"], ["str(1)"]),
    ],
)
async def test_an_argument_cannot_add_to_a_script(run, command, fits, unfit):
    assert [(await run(command, {"a": text})).output for text in fits] == [f"{text}\n" for text in fits]
    assert {(await run(command, {"a": text})).status for text in unfit} == {"param_error"}


async def test_what_is_not_spliced_into_code_is_left_alone(run, tmp_path):
    (tmp_path / "own.sh").write_text('echo "$2"')
    assert (await run(["sh", "own.sh", "-c", "{a}"], {"a": "x; y"})).output == "x; y\n"
    assert (await run([sys.executable, "-c", "{a}"], {"a": "print('x')"})).output == "x\n"


async def test_it_inherits_only_the_path_and_the_locale(run, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_TIME", "C")
    (tmp_path / "work").mkdir()
    action = await run(python("print(json.dumps([os.getcwd(), dict(os.environ)]))"), cwd="work", env={"N": 1})
    cwd, env = action.output
    assert (cwd, env["N"], env["LC_TIME"]) == (str(tmp_path / "work"), "1", "C")
    assert {name for name in env if not name.startswith(("LC_", "LANG"))} == {"PATH", "N"}


async def test_a_failure_gives_its_code_and_stderr(run):
    action = await run(["sh", "-c", "echo no such disk >&2; exit 3"], errors={"3": "Bad disk"})
    assert (action.status, action.error["code"]) == ("error", "3")
    assert "Bad disk" in action.summary and "no such disk" in action.summary


async def test_output_is_decoded_or_kept_as_an_artifact(run):
    command = python("sys.stdout.buffer.write('已发货'.encode('gbk'))")
    assert (await run(command, encoding="gbk")).output == "已发货"
    assert (await run(command)).artifacts[0]["size"] == 6


async def test_an_endless_read_is_stopped_and_a_long_write_is_not(run, tmp_path):
    read = await run(["yes", "x" * 1000], keys={"risk": "read", "timeout": 60})
    write = await run(python("print('x' * (33 << 20)); open('done', 'w')"), keys={"timeout": 60})
    assert [(each.status, "partial" in each.flags) for each in (read, write)] == [("ok", True)] * 2
    assert (tmp_path / "done").exists()


async def test_a_timeout_ends_the_children_too(run, tmp_path):
    os.mkfifo(tmp_path / "held")
    pipe = os.open(tmp_path / "held", os.O_RDONLY | os.O_NONBLOCK)
    action = await run(["sh", "-c", "(echo up; sleep 100) > held & wait"], keys={"timeout": 2})
    assert (action.status, os.read(pipe, 9)) == ("unknown", b"up\n")

    def has_no_writer():
        try:
            return os.read(pipe, 9) == b""
        except BlockingIOError:
            return False

    await soon(has_no_writer)
    os.close(pipe)


async def test_a_child_that_holds_the_pipe_does_not_hold_the_call(run):
    action = await run(["sh", "-c", "sleep 100 & echo $!"])
    os.kill(action.output, 9)
    assert action.status == "ok"


@pytest.mark.parametrize(
    ("execution", "problem"),
    [
        ({"command": "ls -l"}, "command: must be a list"),
        ({"command": ["{a}"]}, "program's name"),
        ({"command": ["ls"], "encoding": "hex"}, "encoding: must name"),
    ],
)
async def test_mistakes_are_named(run, execution, problem):
    with pytest.raises(ConfigError, match=problem):
        await run(**execution)


def printing(content):
    return python(f"sys.stdout.buffer.write(bytes.fromhex('{content.hex()}'))")


async def test_a_failed_write_may_have_done_some_of_its_work(run):
    action = await run(["sh", "-c", "touch shipped; exit 3"])
    assert action.status == "error"
    assert "may have been done" in action.summary and "did not take effect" not in action.summary


async def test_output_is_read_in_the_encoding_that_it_names(run):
    xml = '<?xml version="1.0" encoding="GB2312"?><镕/>'
    assert (await run(printing(xml.encode("gbk")))).output == xml
    assert (await run(printing(xml.encode()), encoding="utf-8")).output == xml
    assert (await run(printing('["货"]'.encode("utf-16")))).output == ["货"]


async def test_a_read_fails_on_text_that_it_cannot_decode_but_not_on_binary_data(run):
    text = await run(printing("已发货".encode("gbk")), keys={"risk": "read"})
    binary = await run(printing(bytes(range(256))), keys={"risk": "read"})
    assert text.status == "error" and "stdout is not utf-8 text" in text.summary
    assert (binary.status, binary.artifacts[0]["size"]) == ("ok", 256)
    assert "Done" not in binary.summary


async def test_output_that_was_cut_loses_only_its_last_character(run):
    keys = {"risk": "read", "timeout": 60}
    split = await run(python("sys.stdout.buffer.write('货'.encode() * (12 << 20))"), keys=keys)
    other = await run(python("sys.stdout.buffer.write('已发货'.encode('gbk') * (6 << 20))"), keys=keys)
    assert (split.status, "货货货" in split.summary, other.status) == ("ok", True, "error")


async def test_a_decimal_keeps_every_digit_in_and_out(run):
    amount = Decimal("1234567890.123456789012")
    assert (await run(["echo", "[{a}]"], {"a": amount})).output == [amount]


@pytest.mark.parametrize("risk", ["read", "write"])
async def test_an_empty_list_does_not_drop_its_words(run, risk):
    action = await run([*ECHO, "delete", "{a}"], {"a": []}, {"risk": risk, "gate": "confirm"})
    assert action.status == "param_error" and "a is an empty list" in action.summary
    assert (await run([*ECHO, "--ids={a}"], {"a": []}, {"risk": risk})).output == ["--ids=[]"]


async def test_a_null_does_not_drop_its_word_from_a_write(run):
    action = await run([*ECHO, "--note={a}"], {"a": None})
    assert action.status == "param_error" and "a is null" in action.summary
    assert (await run([*ECHO, "--note={a}"], {"a": None}, {"risk": "read"})).output == []


async def test_a_default_may_drop_its_words_unless_a_bound_value_replaces_it(run):
    keys = {"input_schema": schema("", a={"default": []}, b={"default": None})}
    command = [*ECHO, "{a}", "--note={b}"]
    assert (await run(command, {}, keys)).output == []
    assert (await run(command, {}, {**keys, "bind": {"a": []}})).status == "param_error"
