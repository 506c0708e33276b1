from contextlib import suppress

import pytest

from agent_reach.core.errors import ConfigError
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.templates import Template
from agent_reach.tasks.workflow import Workflow
from support.fuzzing import filling, mutations

pytestmark = pytest.mark.usefixtures("capped_memory")

pytestmark = pytest.mark.filterwarnings("ignore:deprecated string literal syntax")

DATA = {"a": {"b": "文本", "n": 19.99}, "l": [{"k": 1}, {"k": "x"}, None], "n": [1e308, 1e308, 0], "e": []}
EXPRESSIONS = (
    "a.b[0:1];l[?k > `0`].k | [0];mul(a.n, '100');div(n[0], n[2]);{x: {y: a}};not_null(z, 'q');sort_by(l, &k);sum(n)"
    ";join(',', keys(a));map(&to_string(@), l);merge(a, a);a.*;!e && l[];avg(n);max_by(e, &k);to_number(a.b);n[::-1]"
    ';ceil(a.n);contains(a.b, `"}}"`);`[1, {"a": 1}]`;"a"."b" || `1`'
)
PIECES = [*"a.[]{}()*?@&|!,:'\"`\\-01 <", "{{", "}}", "==", "l", "n", "e", "`null`", "`1e999`", "'1e999'", "\\ud800"]


def test_an_expression_gives_json_or_its_own_error():
    accepted = 0
    for source in mutations(EXPRESSIONS.split(";"), PIECES, 8000):
        with suppress(ExpressionError):
            expression = Expression(source)
            expression.reads()
            assert plain(value := expression(DATA)) == value, source
            expression.strictly(DATA)
            accepted += 1
    assert accepted, "every expression was refused"


def test_a_template_gives_text_or_its_own_error():
    samples = [form.replace("E", each) for each in EXPRESSIONS.split(";") for form in ("{{ E }}", "x{{E}}{{a.b}}")]
    accepted = 0
    for source in mutations(samples, PIECES, 4000):
        with suppress(ExpressionError):
            template = Template(source)
            template.reads()
            assert encode(template.text(DATA)), source
            accepted += 1
    assert accepted, "every template was refused"


def test_a_long_template_is_compiled():
    source = filling("text {{a.b}}")
    assert Template(source).text(DATA) == source.replace("{{a.b}}", "文本")


@pytest.mark.parametrize("unit", ["a.", "(", "!", "[]", "a||"])
def test_a_long_or_deep_expression_is_refused(unit):
    with pytest.raises(ExpressionError, match="at most 10000 characters"):
        Template("{{" + filling(unit) + "a}}")
    for count in (100, 300, 490, 900, 3000):
        with suppress(ExpressionError):
            template = Template("{{" + unit * count + "a}}")
            template.reads()
            template.render(DATA)


def posted(**keys):
    return Workflow.parse({"steps": [{"id": "one", "tool": "stock", **keys}]}).steps[0]


@pytest.mark.parametrize("step", ["[@, @] | ", "join('', [@, @]) | ", "[@, @][] | "])
def test_a_posted_step_cannot_double_its_data_for_ever(step):
    source = f"input | {step * 60} to_string(@)"
    scope = {"input": "x"}
    with pytest.raises(ExpressionError, match="builds far more"):
        posted(args={"v": "{{ " + source + " }}"}).args.render(scope)
    with pytest.raises(ExpressionError, match="builds far more"):
        posted(when=source).when(scope)


def test_a_posted_step_may_pass_on_large_data_but_not_multiply_it():
    scope = {"input": filling("x")}
    assert posted(args={"v": "{{ [input, input] }}"}).args.render(scope) == {"v": [scope["input"]] * 2}
    with pytest.raises(ExpressionError, match="builds far more"):
        posted(args={"v": "{{input}}" * 5000}).args.render(scope)
    with pytest.raises(ConfigError, match="not a valid expression"):
        posted(when="input |")
