from importlib.resources import files

import pytest

from agent_reach.catalog.search.glossary import phrases


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("Get rid of the credit card", ["get rid of", "the", "credit card"]),
        ("shut the old server down", ["shut down", "the", "old", "server"]),
        ("comment on it", ["comment", "on", "it"]),
        ("open PRs", ["open", "pr"]),
        ("开发票", ["开", "发票"]),
        ("给张三丰退款", ["给张三丰", "退款"]),
        ("取消订阅sub7", ["取消订阅", "sub7"]),
        ("楼下留个言", ["楼下", "留言"]),
        ("建个群", ["建", "个", "群"]),
        ("?!", []),
    ],
)
def test_text_is_cut_at_the_longest_entries(text, pieces):
    assert [each.text for each in phrases(text)] == pieces


@pytest.mark.parametrize(
    ("word", "usual"),
    [("仓库", {"repository", "warehouse"}), ("repos", {"repository"}), ("rebooting", {"restart"}), ("zxqv", set())],
)
def test_a_word_has_each_of_its_senses_in_any_form(word, usual):
    (phrase,) = phrases(word)
    assert {sense.english[0] for sense in phrase.senses} == usual


def test_every_entry_can_be_found():
    lines = files("agent_reach.catalog.search").joinpath("glossary.txt").read_text("utf-8").splitlines()
    senses = [line.split("=") for line in lines if line and not line.startswith("#")]
    entries = [entry for english, chinese in senses for entry in (*english.split(","), *chinese.split())]
    assert len(entries) > 1000
    assert [entry for entry in entries if [bool(each.senses) for each in phrases(entry)] != [True]] == []
