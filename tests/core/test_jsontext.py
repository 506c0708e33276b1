"""Hashes of arguments are stored, so the same value always gives the same one."""

from decimal import Decimal

from agent_reach.core.jsontext import evened, fingerprint, written_out


def test_whole_numbers_that_are_written_out_early_keep_their_hash():
    value = {"b": [1e308, -1e22, 100.0, -0.0, 0.5, 7, True], "a": [Decimal("1" * 30 + ".0"), Decimal("0." + "1" * 30)]}
    assert fingerprint(evened(value, written_out)) == fingerprint(evened(value))
