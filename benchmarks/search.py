"""How well, and how fast, search finds tools: `python benchmarks/search.py DATA [WORK]`.

DATA holds `routing/{toole,bfcl,seal,zh}/`, each with `tools.jsonl` and `queries.jsonl`. WORK keeps the tools' vectors
between runs. Every set is searched with the default configuration.
"""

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


def rows(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def gateway(work, tools, **router):
    (work / "tools.jsonl").write_text("\n".join(map(json.dumps, tools)))
    (work / "config.json").write_text(json.dumps({"semantic_router": router, "registry": [{"file": "tools.jsonl"}]}))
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


async def main(data, work):
    for measure in (with_examples, refusals, quality, growth):
        await measure(data / "routing", work)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else scratch)))
