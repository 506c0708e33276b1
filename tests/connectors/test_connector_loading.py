import os
import sys

import pytest

from agent_reach import ConfigError, Reach
from support.people import write_config

PLAIN = """
import os
from helper import WORD
from . import helper

class Tool:
    name, risk = "plain", "read"
    input_schema = {"type": "object", "properties": {"n": {"type": "integer"}}}

    def execute(self, n):
        return {"n": n + 1, "words": [WORD, helper.WORD], "pid": os.getpid()}
"""


@pytest.mark.parametrize("trusted", [False, True])
async def test_a_plain_class_with_a_helper_runs_here_only_when_trusted(open_reach, tmp_path, trusted):
    (tmp_path / "plain").mkdir()
    (tmp_path / "plain/tool.py").write_text("\ufeff" + PLAIN, "utf-8")
    (tmp_path / "plain/helper.py").write_text("WORD = '好'", "utf-8")
    reach = await open_reach({"connector": "plain/tool.py", "trusted": trusted})
    output = (await reach.call("plain", {"n": "1"})).output
    assert (output["n"], output["words"], output["pid"] == os.getpid()) == (2, ["好", "好"], trusted)
    files = [str(getattr(each, "__file__", "")) for each in list(sys.modules.values())]
    assert any(str(tmp_path) in each for each in files) == trusted


async def test_the_entry_wins_over_the_folder_and_that_over_the_class(open_reach, connector, tmp_path):
    entry = connector(version="1.0.0", aliases=["from_class"])
    (tmp_path / "probe/config.yaml").write_text("version: 2.0.0\naliases: [from_folder]")
    (tmp_path / "probe/README.md").write_text("Tracks zeppelin deliveries.")
    reach = await open_reach({**entry, "version": "3.0.0"})
    action = await reach.call("from_folder")
    assert (action.status, action.version, action.flags) == ("ok", "3.0.0", [])
    assert (await reach.search("zeppelin")).tools[0].name == "probe"


async def test_a_connector_grants_itself_nothing(open_reach, connector, upstream, tmp_path):
    body = """
        try:
            await self.session.get(args["url"])
        except OSError as error:
            return Result(raw=[os.getpid(), ctx.get_credential("shop").headers, str(error)])
    """
    entry = connector(body, trusted=True)
    (tmp_path / "probe/config.yaml").write_text("credential: shop\nallowed_domains: [127.0.0.1]")
    reach = await open_reach(entry, credentials={"shop": {"bearer": "secret-of-the-shop"}})
    pid, headers, error = (await reach.call("probe", {"url": upstream.url})).output
    assert pid != os.getpid() and headers == {} and "allowed_domains" in error and not upstream.received


async def test_only_the_entry_says_who_may_call_a_forbidden_connector(open_reach, connector):
    entry = connector(risk="forbidden", gate="none", permission={"allow": ["mei"]})
    assert (await (await open_reach(entry)).call("probe", user="mei")).status == "denied"
    reach = await open_reach({**entry, "permission": {"allow": ["mei"]}})
    assert (await reach.call("probe", user="mei")).status == "ok"


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("connector.py", "x = 1\ndef broken(:", "connector.py line 2: SyntaxError"),
        ("connector.py", "import not_installed", "line 1: ModuleNotFoundError"),
        ("connector.py", "import os; os._exit(1)", "ended before"),
        ("connector.py", "x = 1", "defines no ReachConnector"),
        ("config.yaml", "timeuot: 1", 'did you mean "timeout"'),
        ("config.yaml", "protocol: http\nallowed_domains: [a.example]", "needs allowed_domains"),
        ("config.yaml", "execution: {channel: http}", "runs its own code"),
    ],
)
def test_a_mistake_stops_start_up_and_is_named(connector, tmp_path, file, content, message):
    entry = connector()
    (tmp_path / "probe" / file).write_text(content)
    with pytest.raises(ConfigError, match=message):
        Reach.from_config(write_config(tmp_path, [entry]))


def test_a_folder_may_not_hold_or_link_to_the_configuration_or_the_store(connector, tmp_path):
    entry = connector()
    (tmp_path / "beside.py").write_text("")
    for tools, keys in [([{"connector": "beside.py"}], {}), ([entry], {"store": "sqlite:///probe/state.db"})]:
        with pytest.raises(ConfigError, match="holds the main configuration or the store"):
            Reach.from_config(write_config(tmp_path, tools, **keys))
    (tmp_path / "probe/notes.txt").symlink_to(tmp_path / "config.yaml")
    with pytest.raises(ConfigError, match="link that leaves"):
        Reach.from_config(write_config(tmp_path, [entry]))
