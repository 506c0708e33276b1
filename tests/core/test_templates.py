import re

import pytest

from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.templates import Template

SCOPE = {"args": {"n": 3, "price": "19.99", "none": None, "trick": "{{ args.n }}", "tags": ["红", "b"]}}


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{ args.n }}", 3),
        ("{{args.tags}}", ["红", "b"]),
        ("{{ args.n }} of {{ args.tags }}{{ args.gone }}", '3 of ["红","b"]'),
        ("{{ args.trick }}!", "{{ args.n }}!"),
        ("{{ {a: {b: args.n}} }}", {"a": {"b": 3}}),
        ("{{ '}}' }} {x}", "}} {x}"),
        ({"a": "{{ args.none }}", "b": "{{ args.gone }}", "c": ["{{ args.gone }}", 1]}, {"a": None, "c": [1]}),
        ("{{ args.gone || 'default' }}", "default"),
        ("{{ mul(args.price, `100`) }}", 1999),
        ("{{ [add(`0.1`, `0.2`), sub(`1`, `0.9`), div(`1`, `4`)] }}", [0.3, 0.1, 0.25]),
        ("{{ to_string(args.tags) }}", '["红","b"]'),
        ("{{ [to_number('nan'), to_number(args.price)] }}", [None, 19.99]),
        ("{{ args.price[:2] }}", "19"),
        ("{{ sort_by(args.tags, &@) }}", ["b", "红"]),
        ("{{ not_null(args.gone, args.none, args.n) }}", 3),
    ],
)
def test_a_template_gives(source, value):
    assert Template(source).render(SCOPE) == value


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{{ args.n", "not closed"),
        ("{{ }}", "not a valid expression"),
        ("{{ args.n > 5 }}", "backticks"),
        ("{{ args.名称 }}", "double quotes"),
        ("{{ lenght(args) }}", 'did you mean "length"'),
        ("{{ add(args.n) }}", "add() takes 2"),
        ("{{ [&args] }}", '"&" belongs'),
    ],
)
def test_a_mistake_is_found_when_it_is_compiled(source, words):
    with pytest.raises(ExpressionError, match=re.escape(words)):
        Template(source)


@pytest.mark.parametrize("source", ["div(args.n, `0`)", "add(args.gone, `1`)", "add('NaN', `1`)", "abs(args.price)"])
def test_data_that_does_not_fit_is_an_error_that_does_not_quote_it(source):
    with pytest.raises(ExpressionError) as caught:
        Expression(source)(SCOPE)
    assert "19.99" not in str(caught.value)
