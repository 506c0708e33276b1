"""How often repair is right, refuses or is wrong: python benchmarks/repair.py DATA [--misses]"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agent_reach import repair_arguments

Outcome = tuple[str, str]
Spoiler = Callable[[Any, dict[str, Any]], Any]


def rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def dates(path: Path) -> Iterator[Outcome]:
    for row in rows(path):
        schema = {"properties": {"v": {"type": "string", "format": row["format"]}}}
        fixed = repair_arguments(schema, {"v": row["text"]}, now=datetime.fromisoformat(row["now"]).replace(tzinfo=UTC))
        verdict = "refused" if fixed.errors else "right" if fixed.args["v"][:19] in row["accept"] else "wrong"
        yield verdict, f"{row['text']} -> {fixed.args['v']}, wanted {row['accept']}"


def as_text(value: Any, schema: dict[str, Any]) -> Any:
    return json.dumps(value) if "type" in schema and not isinstance(value, str) else value


def joined(value: Any, schema: dict[str, Any]) -> Any:
    """A list whose items hold commas is left, since nothing could tell where it was joined."""
    if schema.get("type") != "array" or not value or any(isinstance(x, dict | list) or "," in str(x) for x in value):
        return value
    return ", ".join(map(str, value))


def other_case(value: Any, schema: dict[str, Any]) -> Any:
    """A value whose other case is another option is left, since that is a different call and a valid one."""
    spoilable = "enum" in schema and isinstance(value, str) and value.swapcase() not in schema["enum"]
    return value.swapcase() if spoilable else value


def calls(path: Path, spoil: Spoiler, rename: Callable[[str], str] = str) -> Iterator[Outcome]:
    for row in rows(path):
        schema = row["input_schema"]
        given = {rename(name): spoil(value, schema["properties"][name]) for name, value in row["args"].items()}
        if given != row["args"]:
            fixed = repair_arguments(schema, given)
            wanted = repair_arguments(schema, row["args"]).args
            yield (
                "refused" if fixed.errors else "right" if fixed.args == wanted else "wrong",
                f"{given} -> {fixed.args}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with calls.jsonl, dates/en.jsonl and dates/zh.jsonl")
    parser.add_argument("--misses", action="store_true", help="list the rows that were refused or wrong")
    options = parser.parse_args()
    right_calls = options.data / "calls.jsonl"
    measures = {
        "Dates, English": dates(options.data / "dates/en.jsonl"),
        "Dates, Chinese": dates(options.data / "dates/zh.jsonl"),
        "Calls, types as text": calls(right_calls, as_text),
        "Calls, lists joined": calls(right_calls, joined),
        "Calls, letter case": calls(right_calls, other_case, str.upper),
    }
    for name, measure in measures.items():
        outcomes = list(measure)
        counts = Counter(verdict for verdict, _ in outcomes)
        shares = (f"{counts[each] / len(outcomes):.1%} {each}" for each in ("right", "refused", "wrong"))
        print(f"{name}: {len(outcomes)} rows, {', '.join(shares)}")
        for verdict, row in outcomes:
            if options.misses and verdict != "right":
                print(f"  {verdict}: {row}")


if __name__ == "__main__":
    main()
