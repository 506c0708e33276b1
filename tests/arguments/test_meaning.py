from decimal import Decimal

import pytest

from agent_reach import repair_arguments
from support.upstream import schema

LONG = "1234567890.123456789012"


def list_of(kind):
    return {"type": "array", "items": {"type": kind}}


def repair(wanted, given):
    fixed = repair_arguments(schema(v=wanted), {"v": given})
    return "refused" if fixed.errors else fixed.args["v"]


@pytest.mark.parametrize("kind", ["number", "integer", "string"])
@pytest.mark.parametrize(
    "given",
    [
        *["1,234.56", "1,234", "12,345,678", "-1,234", "¥1,234.56", "USD1,234", "1,234元", "１，２３４", "1,23,456"],
        *["1.234,56", "1 234,56 €", "1.234,56,2.345,67", "1,234.56, 2,345.67", "1,234.56,2,345.67", "7、1,200"],
    ],
)
def test_an_amount_is_never_split(kind, given):
    assert repair(list_of(kind), given) == "refused"


@pytest.mark.parametrize("kind", ["number", "string"])
@pytest.mark.parametrize("given", ["1,5", "0,125", "12,50 €", "3,14159", "1,5; 2,5", "1,5, 2,5", "1234,5"])
def test_a_decimal_comma_is_never_split(kind, given):
    assert repair(list_of(kind), given) == "refused"


@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        ("number", "1, 234.56", [1, 234.56]),
        ("number", "1.5,2.5", [1.5, 2.5]),
        ("number", "39.9,116.4", [39.9, 116.4]),
        ("number", "1,2,3", [1, 2, 3]),
        ("number", "1，5", [1, 5]),
        ("integer", "1,5", [1, 5]),
        ("string", "87234,87235", ["87234", "87235"]),
        ("string", "2026-01-05,2026-01-06", ["2026-01-05", "2026-01-06"]),
        ("string", "10.0.0.1,192.168.0.1", ["10.0.0.1", "192.168.0.1"]),
        ("string", "a,", ["a"]),
        ("string", "f(a), g(b)", ["f(a)", "g(b)"]),
        ("string", "f(a, b)", "refused"),
        ("string", '"Smith, J",Lee', "refused"),
    ],
)
def test_a_list_is_split_only_between_its_items(kind, given, expected):
    assert repair(list_of(kind), given) == expected


@pytest.mark.parametrize(
    "wanted", [{"anyOf": [{"type": "integer"}, list_of("integer")]}, {**list_of("number"), "type": ["number", "array"]}]
)
def test_where_one_or_many_will_do_groups_of_three_are_neither(wanted):
    assert [repair(wanted, each) for each in ("100,200", "1,000")] == ["refused", 1000]


@pytest.mark.parametrize(
    ("options", "given"),
    [
        ("mW W kW", "MW"),
        ("mW W kW", "mw"),
        ("MW kW", "mW"),
        ("mw kw", "MW"),
        ("MB GB", "Mb"),
        ("MB GB", "gb"),
        ("Mbps Gbps", "MBps"),
        ("MB/s", "Mb/s"),
        ("B KB", "b"),
        ("mm cm", "Mm"),
        ("MPa kPa", "mPa"),
        ("mWh", "MWh"),
        ("m km", "M"),
        ("s m h", "M"),
        ("K M B", "m"),
        ("1m 1h", "1M"),
        ("100MB", "100Mb"),
        ("nm", "Nm"),
        ("ms s", "m s"),
        ("limit_mW", "limit_MW"),
        ("A- B-", "A"),
        ("-name -date", "name"),
    ],
)
def test_case_and_separators_that_carry_meaning_are_not_repaired(options, given):
    assert repair({"enum": options.split()}, given) == "refused"


@pytest.mark.parametrize(
    ("options", "given"),
    [
        ("paid open", "PAID"),
        ("USD EUR", "usd"),
        ("GET PUT", "get"),
        ("M F", "m"),
        ("M S L", "m"),
        ("B A C", "b"),
        ("GB US", "gb"),
        ("en-GB en-US", "en_gb"),
        ("Ms Mr", "ms"),
        ("pm am", "PM"),
        ("kg g", "KG"),
        ("kWh MWh", "kwh"),
        ("mW kW", " mW "),
        ("size_mb", "SIZE_MB"),
        ("mail web", "MAIL"),
    ],
)
def test_case_that_is_only_style_is_repaired(options, given):
    assert repair({"enum": options.split()}, given) == options.split()[0]


def test_a_label_keeps_its_case_too():
    units = {"enum": [1, 2], "x-labels": {"1": ["mW", "milliwatt"], "2": ["kW"]}}
    assert [repair(units, each) for each in ("MW", "mW", "Milliwatt")] == ["refused", 1, 1]


@pytest.mark.parametrize(
    ("declared", "given", "is_renamed"),
    [
        ("power_mW", "power_MW", False),
        ("powerMW", "power_mW", False),
        ("sizeMB", "sizeMb", False),
        ("mW", "MW", False),
        ("line_1_1", "line_11", False),
        ("amount", "-amount", False),
        ("timeout_ms", "timeoutMs", True),
        ("timeout_ms", "TIMEOUT_MS", True),
        ("power_mW", "Power-mW", True),
        ("line_1", "line1", True),
    ],
)
def test_a_name_or_an_alias_is_respelt_only_in_style(declared, given, is_renamed):
    for wanted in (schema(**{declared: "integer"}), schema(v={"type": "integer", "x-aliases": [declared]})):
        assert (not repair_arguments(wanted, {given: 1}).errors) is is_renamed


@pytest.mark.parametrize("wanted", [{"enum": ["none", None]}, {"anyOf": [{"enum": ["none"]}, {"type": "null"}]}])
def test_a_word_that_is_both_an_option_and_null_is_refused(wanted):
    assert [repair(wanted, each) for each in ("None", "none", "null")] == ["refused", "none", None]


def test_the_zero_that_is_not_dialled_does_not_join_a_phone_number():
    assert repair({"type": "string", "format": "phone", "x-region": "GB"}, "+44 (0)20 7946 0958") == "+442079460958"


def test_true_and_one_under_one_key_are_two_values():
    assert repair("object", '{"a": 1, "a": true}') == "refused"


@pytest.mark.parametrize(
    ("wanted", "given", "expected"),
    [
        ("number", Decimal(LONG), Decimal(LONG)),
        ("number", LONG, Decimal(LONG)),
        ("number", "1,234,567,890.123456789012", Decimal(LONG)),
        ("number", "0." + "3" * 600, Decimal("0." + "3" * 600)),
        ("number", "1.23456789012345678901234567890123万", Decimal("12345.6789012345678901234567890123")),
        ("number", "9" * 400 + ".5", "refused"),
        ("string", Decimal(LONG), LONG),
        ("integer", Decimal("12345678901234567891.0"), 12345678901234567891),
        ("integer", Decimal("1.0000000000000000001"), "refused"),
        (list_of("number"), f"[{LONG},]", [Decimal(LONG)]),
        (list_of("number"), f"{LONG}, 2", [Decimal(LONG), 2]),
        (list_of("string"), Decimal(LONG), [LONG]),
        (schema(n="number"), f"{{n: {LONG}}}", {"n": Decimal(LONG)}),
        ({"anyOf": [{"type": "number"}, {"type": "null"}]}, LONG, Decimal(LONG)),
        ({"anyOf": [{"type": "integer"}, {"type": "string"}]}, Decimal(LONG), LONG),
        ({"enum": [Decimal(LONG)]}, f"+{LONG}", Decimal(LONG)),
        ({"type": "number", "maximum": 1}, "1.0000000000000000001", "refused"),
    ],
)
def test_a_decimal_keeps_every_digit(wanted, given, expected):
    assert repr(repair(wanted, given)) == repr(expected)
