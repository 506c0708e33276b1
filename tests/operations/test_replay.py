import json

from support.people import FOR_MEI, write_config
from support.process import cli
from support.upstream import schema


async def test_replay_shows_what_an_edit_would_change_and_sends_nothing(open_reach, upstream, tmp_path):
    def tools(**changes):
        args = schema("", n={"type": "integer", "default": changes.pop("default", 1)})
        made = [upstream.write(name, {"id": 7}, args=args, gate="none") for name in ("a", "b", "c", "d")]
        return [{**tool, **changes.get(tool["name"], {})} for tool in made]

    store = f"sqlite:///{tmp_path}/shared.db"
    reach = await open_reach(*tools(), store=store)
    for name, args in [("a", {"n": "5"}), ("b", {"n": 5}), ("c", {"n": 5}), ("d", {})]:
        await reach.call(name, args, trace_id="t", **FOR_MEI)
    edits = {
        "b": {"permission": {"required_roles": "finance"}},
        "c": {"gate": "approve", "result": {"summary": "No. {{ output.id }}"}},
    }
    config = write_config(tmp_path / "edited", tools(default=2, **edits), store=store)
    calls = json.loads(cli("replay", "t", "--json", "--config", config).stdout)["calls"]
    assert [{change["what"]: change["now"] for change in call["changes"]} for call in calls] == [
        {},
        {"admission": "denied: b is denied: mei lacks the role finance"},
        {"gate": "approve", "summary": "No. 7"},
        {"args": {"n": 2}},
    ]
    assert (len(upstream.received), len(await reach.calls())) == (4, 4)
    assert cli("replay", "t", "--user", "tao", "--config", config).returncode == 1
