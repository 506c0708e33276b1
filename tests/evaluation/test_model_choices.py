import json

from support.model import Model, call
from support.people import write_config
from support.process import cli
from support.upstream import schema


def test_a_models_choices_and_arguments_are_scored_and_nothing_is_called(upstream, tmp_path):
    model = Model(upstream, call("stock", SKU=1), call("stock", sku="9"), call("stock", sku="3"), "I cannot help.")
    config = write_config(
        tmp_path, [upstream.tool("stock", args=schema(sku="string")), upstream.write("order")], model=model.settings()
    )
    cases = [
        {"query": "stock of 1", "tools": ["stock"], "args": {"sku": "1"}},
        {"query": "stock of 2", "tools": ["stock"], "args": {"sku": "2"}},
        {"query": "order more", "tools": ["order"]},
        {"query": "sing", "tools": []},
    ]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    scores = json.loads(cli("eval", tmp_path / "cases.json", "--json", "--config", config).stdout)
    assert (scores["choice"], scores["arguments"]) == (0.75, 0.5)
    assert [miss["chosen"] for miss in scores["misses"]] == [["stock"], ["stock"]]
    assert not upstream.got("stock")
