import json

import pytest

from agent_reach import ConfigError
from agent_reach.evaluation.cases import Case
from agent_reach.evaluation.scores import CaseOutcome, misses, score

CASES = [
    {"query": "天气预报", "tools": ["sky"], "args": {"city": "上海"}},
    {"query": "rain forecast", "tools": ["stock"]},
    {"query": "prove a theorem", "tools": []},
]
LINES = [json.dumps(case, ensure_ascii=False) for case in CASES]


@pytest.fixture
def cases(tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text("\n".join(LINES), "utf-8")
    return path


def test_the_metrics_are_the_usual_ones():
    both = CaseOutcome(Case("q", ("a", "b")), ["a", "x", "b"], True)
    sixth = CaseOutcome(Case("q", ("a",)), [*"uvwxy", "a"], False)
    perfect = CaseOutcome(Case("q", ("a", "b")), ["b", "a"], True)
    refused = CaseOutcome(Case("q", ()), ["a"], False)
    assert score([both]) == {"recall@1": 0.5, "recall@5": 1, "ndcg@5": 0.9197, "matched": 1, "refused": None}
    assert score([sixth, refused]) == {"recall@1": 0, "recall@5": 0, "ndcg@5": 0, "matched": 0, "refused": 1}
    assert misses([perfect, both, refused, sixth]) == [sixth, both]


def test_cases_are_scored_and_misses_listed(command, cases):
    done = command("eval", cases, "--json")
    report = json.loads(done.stdout)
    assert (report["cases"], report["recall@1"], report["refused"], done.stderr) == (3, 0.5, 1, "")
    assert [miss["at"] for miss in report["misses"]] == ["line 2"]
    assert 'line 2: "rain forecast"\n    wanted stock\n    found  weather' in command("eval", cases).stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("my cases.JSONL", "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n"),
        ("cases.json", json.dumps(CASES, indent=2)),
        ("cases.yaml", "".join(f"- {line}\n" for line in LINES)),
    ],
)
def test_a_file_scores_the_same_however_it_was_saved(command, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    report = json.loads(command("eval", tmp_path / name, "--json").stdout)
    assert (report["cases"], report["recall@1"]) == (3, 0.5)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"\n", "holds no cases"),
        (b'{"query": "a", "tools": []}\n{"query"', "line 2"),
        (b"[1]", "must be an object"),
        (b'{"query": " ", "tools": []}', "line 1: query"),
        (b'{"query": "a\\u0000", "tools": []}', "line 1: query"),
        (b'{"query": "a", "tool": "stock"}', "line 1: tools"),
        (b'{"query": "a", "tools": ["stok"]}', 'did you mean "stock"'),
        (b'{"query": "a", "tools": ["salary"]}', "may not call"),
        (LINES[0].encode("gbk"), "save it as UTF-8"),
        (LINES[0].encode("utf-32"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(command, cases, content, named):
    cases.write_bytes(content)
    with pytest.raises(ConfigError, match=named):
        command("eval", cases, "--user", "mei")


def test_only_a_drop_fails_against_a_baseline(command, cases, tmp_path):
    baseline = tmp_path / "baseline.json"
    baseline.write_text(command("eval", cases, "--json").stdout, "utf-8")
    assert "+0.0000" in command("eval", cases, "--baseline", baseline).stdout
    cases.write_text(LINES[1], "utf-8")
    done = command("eval", cases, "--baseline", baseline, "--json", code=1)
    assert "recall@1 fell from 0.5000 to 0.0000" in done.stderr
    assert {"figure": "refused", "baseline": 1, "now": None} in json.loads(done.stdout)["drops"]


@pytest.mark.parametrize(("text", "named"), [("{}", "holds none"), ("[]", "holds none"), ('{"ndcg@5": 90}', "0 to 1")])
def test_a_baseline_that_would_check_nothing_is_refused(command, cases, tmp_path, text, named):
    (tmp_path / "baseline.json").write_text(text)
    with pytest.raises(ConfigError, match=named):
        command("eval", cases, "--baseline", tmp_path / "baseline.json")


def test_the_search_command_lists_what_the_caller_may_call(command):
    assert json.loads(command("search", "payslip", "--json").stdout)["tools"][0]["name"] == "salary"
    assert command("search", "rain forecast").stdout.startswith("weather")
    assert command("search", "payslip", "--user", "mei").stdout.startswith("No tool fits")
