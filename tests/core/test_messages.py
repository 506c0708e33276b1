"""The table of sentences, in English and Chinese."""

from string import Formatter

from agent_reach.core.messages import SENTENCES


def placeholders(sentence):
    """`{date.day}` and `{date:%b}` both take the value `date`."""
    fields = [field for _, field, _, _ in Formatter().parse(sentence) if field is not None]
    return {field.partition(".")[0] for field in fields}


def test_both_languages_take_the_same_values():
    assert SENTENCES
    for key, (english, chinese) in SENTENCES.items():
        assert placeholders(english) == placeholders(chinese), key


def test_every_sentence_is_in_both_languages():
    assert [key for key, pair in SENTENCES.items() if not all(pair)] == []
