from contextlib import suppress

import pytest

from agent_reach.channels.sql import lexer
from support.fuzzing import filling, mutations

pytestmark = pytest.mark.usefixtures("capped_memory")

DIALECTS = ["sqlite", "postgres", "mysql"]
STATEMENTS = [
    "select \"a\"\"b\", 'it''s', 1.5e3, x::int from 订单 where id = :id -- note\n;",
    "with t as (select e'\\'', $q$ a $q$ /* a /* b */ */) select `c`, [d], 0x1F, 1号 from t # end",
]
PIECES = [*"'\"`\\$[]();:#\n\r\0 e1.", "--", "/*", "*/", "/*!", "$$", "\u3000", "\U0010ffff"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_tokens_are_the_statement(dialect):
    accepted = 0
    for text in mutations(STATEMENTS, PIECES, 3000):
        try:
            tokens = lexer.statement(text, dialect)
        except ValueError as unclosed:
            assert str(unclosed) in text
            continue
        kept = "".join(each.text for each in tokens)
        assert text.startswith(kept) and all(each.text for each in tokens), text
        assert not lexer.statement(text[len(kept) :], dialect), text
        accepted += 1
    assert accepted, "every statement was refused"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_long_statement_is_read_to_its_end(dialect):
    def is_read_whole(unit):
        text = filling(unit, 200_000)
        return "".join(each.text for each in lexer.statement(text + "\nx", dialect)).startswith(text)

    for unit in ["1", "''", "a"]:
        assert is_read_whole(unit), unit
    for unit in ["/*", "/*!", "$a", "[", "'\\"]:
        with suppress(ValueError):  # in some dialects it opens a quote or a comment that never ends
            assert is_read_whole(unit), unit
