"""How well, and how fast, search finds tools, by words alone and with the default configuration.

`python benchmarks/search.py routing DATA` scores the public sets. DATA holds `routing/{toole,bfcl,seal,zh}/`, each with
`tools.jsonl` and `queries.jsonl`.

`python benchmarks/search.py api DOCUMENT REQUESTS` scores an OpenAPI document. A line of REQUESTS has `query`,
`language` and `tools`, of which any one is right. `benchmarks/requests/` has such files. Nothing is sent to the API.
"""

import argparse
import asyncio
import json
import math
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from agent_reach import Reach
from agent_reach.core.names import portable


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def gateway(work, tools, **router):
    (work / "tools.jsonl").write_text("\n".join(map(json.dumps, tools)))
    return gateway_for(work, {"file": "tools.jsonl"}, **router)


def gateway_for(work, entry, **router):
    (work / "config.json").write_text(json.dumps({"semantic_router": router, "registry": [entry]}))
    return Reach.from_config(work / "config.json")


async def ndcg(reach, cases):
    gains = []
    for case in cases:
        names = [hit.name for hit in (await reach.search(case["query"], limit=5)).tools]
        wanted = set(case["tools"])
        ideal = sum(1 / math.log2(rank + 2) for rank in range(min(len(wanted), 5)))
        gains.append(sum(1 / math.log2(rank + 2) for rank, name in enumerate(names) if name in wanted) / ideal)
    return statistics.mean(gains)


async def quality(data, work):
    for folder, files in [
        ("toole", ["queries", "queries-multi"]),
        *((each, ["queries"]) for each in ("bfcl", "seal", "zh")),
    ]:
        for label, enabled in [("words alone", False), ("default", True)]:
            async with gateway(work, rows(data / folder / "tools.jsonl"), enabled=enabled) as reach:
                for name in files:
                    score = await ndcg(reach, rows(data / folder / f"{name}.jsonl"))
                    print(f"nDCG@5 {folder}/{name}, {label}: {score:.3f}")


async def with_examples(data, work):
    """Five times over, a fifth of the queries are asked, and the others lend up to five examples to their tools."""
    cases = rows(data / "toole/queries.jsonl")
    scores = []
    for fold in range(5):
        examples = defaultdict(list)
        for case in (case for n, case in enumerate(cases) if n % 5 != fold):
            examples[case["tools"][0]].append(case["query"])
        tools = [{**tool, "examples": examples[tool["name"]][:5]} for tool in rows(data / "toole/tools.jsonl")]
        async with gateway(work, tools) as reach:
            scores.append(await ndcg(reach, cases[fold::5]))
    print(f"nDCG@5 toole, with examples: {statistics.mean(scores):.3f}")


async def refusals(data, work):
    tools = rows(data / "toole/tools.jsonl")[::8]
    names = {tool["name"] for tool in tools}
    matched = defaultdict(list)
    async with gateway(work, tools) as reach:
        for case in rows(data / "toole/queries.jsonl"):
            matched[case["tools"][0] in names].append((await reach.search(case["query"])).match)
    print(f"every eighth tool: {statistics.mean(matched[True]):.1%} of fitting queries matched")
    print(f"every eighth tool: {1 - statistics.mean(matched[False]):.1%} of other queries refused")


async def growth(data, work):
    pool = rows(data / "seal/tools.jsonl")
    queries = [case["query"] for case in rows(data / "toole/queries.jsonl")[:200]]
    for label, enabled in [("words alone", False), ("default", True)]:
        for count in (1000, 10_000):
            # Separators tell the copies apart and leave their text, and so their cached vectors, the same.
            tools = [
                {**pool[n % len(pool)], "name": pool[n % len(pool)]["name"] + "_" * (n // len(pool))}
                for n in range(count)
            ]
            async with gateway(work, tools, enabled=enabled) as reach:
                await reach.search("warm up")
                times = []
                for query in queries:
                    began = time.perf_counter()
                    await reach.search(query)
                    times.append(time.perf_counter() - began)
            print(f"a search among {count:,} tools, {label}: {statistics.median(times) * 1000:.2f} ms")


async def routing(options, work):
    for measure in (with_examples, refusals, quality, growth):
        await measure(options.data / "routing", work)


async def api(options, work):
    entry = {"openapi": str(options.document.resolve()), "base_url": "http://127.0.0.1:9"}
    cases = rows(options.requests)
    for label, enabled in [("words alone", False), ("default", True)]:
        async with gateway_for(work, entry, enabled=enabled) as reach:
            known = {tool["name"] for tool in reach.tools("anthropic")}
            if unknown := {name for case in cases for name in case["tools"] if portable(name) not in known}:
                sys.exit(f"{options.requests} names tools that the document lacks: {', '.join(sorted(unknown))}")
            began = time.perf_counter()
            await reach.search("warm up")
            print(f"{label}: ready in {time.perf_counter() - began:.1f} s")
            await score_requests(reach, cases, label, options.misses)


async def score_requests(reach, cases, label, show_misses):
    results = defaultdict(list)
    times = []
    for case in cases:
        began = time.perf_counter()
        names = [hit.name for hit in (await reach.search(case["query"], limit=5)).tools]
        times.append(time.perf_counter() - began)
        right = [name in case["tools"] for name in names]
        results[case["language"]].append(right)
        if show_misses and not any(right):
            print(f"  missed: {case['query']}: {', '.join(names)}")
    for language, found in results.items():
        first = sum(any(right[:1]) for right in found)
        print(f"{label}, {language}: of {len(found)}, {sum(map(any, found))} in the top five and {first} first")
    print(f"{label}: a search takes {statistics.median(times) * 1000:.1f} ms")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--work", type=Path, help="a folder that keeps the tools' vectors between runs")
    commands = parser.add_subparsers(required=True)
    sets = commands.add_parser("routing")
    sets.add_argument("data", type=Path)
    sets.set_defaults(measure=routing)
    document = commands.add_parser("api")
    document.add_argument("document", type=Path)
    document.add_argument("requests", type=Path)
    document.add_argument("--misses", action="store_true", help="print the requests that found no right tool")
    document.set_defaults(measure=api)
    return parser.parse_args()


if __name__ == "__main__":
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(options.measure(options, options.work or Path(scratch)))
