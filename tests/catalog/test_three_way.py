import pytest

from agent_reach.catalog.three_way import changes_of, merge_edits


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "merged", "clashes"),
    [
        ({"a": 1, "b": 1}, {"a": 2, "b": 1}, {"a": 1}, {"a": 2}, []),
        ({}, {"p": {"a": 1}}, {"p": {"b": 1}}, {"p": {"a": 1, "b": 1}}, []),
        ({"a": 1}, {"a": 2}, {"a": 2}, {"a": 2}, []),
        ({"a": 1}, {"a": 2}, {"a": True}, {"a": 2}, [("a",)]),
        ({"a": 1}, {}, {"a": 2}, {}, [("a",)]),
        ({"a": None, "b": 1}, {"a": None, "b": 2}, {"a": None, "b": 1, "c": None}, {"a": None, "b": 2, "c": None}, []),
        ({"required": ["a"]}, {"required": ["a", "b"]}, {"required": ["c"]}, {"required": ["b", "c"]}, []),
        (
            {"properties": {"a": {}}},
            {"properties": {"a": {}}, "required": ["a"]},
            {"properties": {}},
            {"properties": {}, "required": []},
            [],
        ),
        (
            {"properties": {"a": {}}},
            {"properties": {}},
            {"properties": {"a": {"type": "string"}}},
            {"properties": {}},
            [("properties", "a")],
        ),
    ],
)
def test_both_edits_are_kept_and_a_clash_is_told(base, mine, theirs, merged, clashes):
    assert merge_edits(base, mine, theirs) == merged
    assert [each.path for each in changes_of(base, merged, theirs) if each.clashes] == clashes
