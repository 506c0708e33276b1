import pytest

LABELS = {"type": "object", "properties": {"state": {"type": "integer", "x-labels": {"2": ["已发货", "shipped"]}}}}


@pytest.fixture
def result_of(open_reach, upstream):
    async def call(reply, output_schema=None, **result):
        reach = await open_reach(upstream.tool("look", reply, result=result, output_schema=output_schema))
        action = await reach.call("look", {})
        assert action.status == "ok"
        return action, await reach.raw(action.action_id)

    return call


async def test_a_small_result_is_whole_and_cannot_forge_a_line(result_of):
    action, _ = await result_of({"名": "库存", "note": "a\nWarning: b"})
    assert action.summary == '名: 库存\nnote: "a\\nWarning: b"'


async def test_the_rules_see_the_output_and_the_raw_reply_is_kept(result_of):
    reply = {"data": {"left": 3, "next": "p2", "files": ["https://files.example/a%20b.pdf?x=1"]}}
    action, raw = await result_of(
        reply,
        select="data",
        summary="{{ output.left }} left",
        warn=[
            {"when": "output.left < `5`", "message": "only {{ output.left }}"},
            {"when": "output.no", "message": "x"},
        ],
        more="output.next",
        artifacts="output.files",
    )
    assert (action.output, raw, action.flags, action.warnings) == (reply["data"], reply, ["partial"], ["only 3"])
    assert action.summary.startswith("3 left\n")
    assert "Warning: only 3" in action.summary
    assert [(each["name"], each["media_type"]) for each in action.artifacts] == [("a b.pdf", "application/pdf")]


async def test_a_rule_that_does_not_fit_costs_only_a_warning(result_of):
    action, raw = await result_of({"a": "x"}, select="abs(a)", summary="{{ div(`1`, `0`) }}")
    assert (action.output, raw, len(action.warnings)) == ({"a": "x"}, {"a": "x"}, 2)


async def test_redact_masks_fields_at_any_depth(result_of):
    action, raw = await result_of({"rows": [{"idCard": "310101", "n": 1}]}, redact=["id_card"])
    assert action.output == raw == {"rows": [{"idCard": "***", "n": 1}]}


async def test_redact_covers_a_field_that_select_names(result_of):
    action, _ = await result_of({"tel": "555"}, select="{phone: tel}", redact=["phone"])
    assert action.output == {"phone": "***"}


async def test_labels_show_in_the_summary_alone(result_of):
    action, _ = await result_of({"state": 2}, LABELS)
    assert (action.summary, action.output) == ("state: 2 (已发货)", {"state": 2})


async def test_labels_give_way_to_keep_a_result_whole(result_of):
    action, _ = await result_of({"state": 2}, LABELS, max_chars=10)
    assert (action.summary, action.flags) == ("state: 2", [])


async def test_a_reply_that_strays_from_its_schema_adds_a_warning(result_of):
    action, _ = await result_of({"state": "new"}, LABELS)
    assert "state" in action.warnings[0]
    assert action.warnings[0] in action.summary
