import pytest

from agent_reach.catalog.search.values import split_values


@pytest.mark.parametrize(
    ("request_text", "gist", "values"),
    [
        ("read src/package.json, please", "read file , please", "src/package.json"),
        ("看看README.md写了啥", "看看 file 写了啥", "README.md"),
        ('rename it to "Delete all users"', "rename it to", '"Delete all users"'),
        ("播放《安全通知》", "播放", "《安全通知》"),
        ("call https://example.com/a.json on failure", "call url on failure", "https://example.com/a.json"),
        ("invite admin@example.com", "invite", "admin@example.com"),
        ("block 10.0.0.0/8.", "block ip .", "10.0.0.0/8"),
        ("set LOG_LEVEL", "set variable", "LOG_LEVEL"),
        ("a group called users", "a group called", "users"),
        ("the secret at app/db", "the secret at", "app/db"),
        ("start/stop a node.js app", "start/stop a node.js app", ""),
        ("GET /orders/{id}", "GET /orders/{id}", ""),
        ("task: delete the user", "task: delete the user", ""),
    ],
)
def test_values_are_set_aside(request_text, gist, values):
    assert split_values(request_text, creates=False) == (gist, values)


@pytest.mark.parametrize("request_text", ["file a bug: login fails", "file a bug saying login fails"])
def test_the_text_of_a_new_thing_is_a_value(request_text):
    assert split_values(request_text, creates=True) == ("file a bug", "login fails")
