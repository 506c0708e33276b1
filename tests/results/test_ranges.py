from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_reach.results.digest.ranges import value_range
from support.upstream import Answer


@pytest.mark.parametrize(
    "rising",
    [
        [-1, 2.5, Decimal("10.0000000000000000001")],
        ["9", "10", "100"],
        [9, "10.5", 100],
        ["12.34", "999.99", "1,111.11", "88,888.88"],
        ["999,99", "1.111,11", "88.888,88"],
        ["9,999.00", "1,00,000.00"],
        ["-$1,200.00", "$-5.00", "$9.00", "$10.00"],
        ["USD 9.50", "USD 10.00"],
        ["9%", "10.5%", "100%"],
        ["9 kg", "10 kg"],
        ["９", "10", "１００"],
        ["ORD-9", "ORD-10", "ORD-0011"],
        ["2026-1-5", "2026-01-10", "2026/10/1"],
        ["2026年9月5日", "2026年10月1日"],
        ["2026-9", "2026-10"],
        ["31/12/2025", "01/02/2026", "02/02/2026"],
        ["12/31/2025", "01/02/2026"],
        ["2026-01-05 9:30", "2026-01-05 10:00:00"],
        ["2026-01-06T01:00:00+08:00", "2026-01-05T18:00:00Z", "2026-01-05T14:00:00.5-05:00"],
    ],
)
def test_values_are_ordered_by_what_they_stand_for(rising):
    assert value_range(rising[::-1]) == value_range(rising) == (rising[0], rising[-1])


@pytest.mark.parametrize(
    "values",
    [
        ["$9", "€10"],
        ["900 MB", "1 GB"],
        ["9万", "100"],
        ["(5.00)", "3.00"],
        ["1.234", "999"],
        ["9", "10", "N/A"],
        [5, "9 kg"],
        ["v1.9", "v1.10"],
        ["1.9.0", "1.10.0"],
        ["01/02/2026", "02/01/2026"],
        ["05012026", "31122025"],
        ["300", "010", "200"],
        ["2026-01-01", "2026-02-30", "2026-03-01"],
        ["31/12/25", "01/02/26"],
        ["2026-01-05T10:00:00Z", "2026-01-05T11:00:00"],
        ["2026-02-30", "2026-01-01"],
        ["Jan 5, 2026", "Apr 1, 2026"],
        ["Monday", "Friday"],
        ["九", "一百"],
    ],
)
def test_values_with_no_certain_order_have_no_range(values):
    assert value_range(values) is None


@given(st.lists(st.decimals(-99_999, 99_999, places=2), min_size=2, max_size=40, unique=True))
def test_the_ends_of_amounts_in_text_are_those_of_their_numbers(numbers):
    assert value_range([f"${each:,}" for each in numbers]) == (f"${min(numbers):,}", f"${max(numbers):,}")


async def test_a_summary_gives_only_true_ranges(open_reach, upstream):
    row = '{{"amount": "{0:,}.50", "exact": {0}.0000000000000000001, "size": "{0} {1}", "mixed": {2}}}'
    rows = [row.format(n, "MB" if n % 2 else "GB", n if n != 700 else [n]) for n in range(5, 2000)]
    reach = await open_reach(upstream.tool("bills", Answer(f"[{','.join(rows)}]".encode())))
    columns = [line for line in (await reach.call("bills")).summary.splitlines() if line.startswith("- ")]
    assert [line.partition(";")[0] for line in columns] == [
        "- amount: 5.50 to 1,999.50",
        "- exact: 5.0000000000000000001 to 1999.0000000000000000001",
        "- size: 1995 distinct",
        "- mixed: 1995 distinct",
    ]
