"""Embeddings servers limit a request in different ways, and none of them needs a setting."""

import pytest

from support.llama import running_llama
from support.upstream import HANG_UP, Answer

KEY = "key-of-the-endpoint"
WEATHER = {"name": "weather", "description": "Gives the forecast."}
TOOLS = [*({"name": f"t{n}", "description": f"Does job number {n} of the office."} for n in range(47)), WEATHER]
WORDY = {"name": "wordy", "description": "Sends a parcel. " + "It has much to say. " * 100}


def embeddings(texts):
    topics = [("forecast", "umbrella"), ("parcel", "courier"), ("job",)]
    vectors = [[float(any(word in text for word in topic)) for topic in topics] for text in texts]
    return {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}


@pytest.fixture
def open_with(upstream, open_reach):
    """`await open_with(answer, *tools)`, where `answer` is a function of a request's texts."""

    async def start(answer, *tools):
        upstream.answer("v1", lambda request: answer(request.json["input"]))
        model = {"base_url": f"{upstream.url}/v1", "name": "m", "api_key": KEY}
        return await open_reach(*tools, semantic_router={"model": model})

    return start


def refusing(is_too_much, status, words="no"):
    return lambda texts: Answer({"error": words}, status) if is_too_much(texts) else embeddings(texts)


def sizes(upstream):
    return [len(each.json["input"]) for each in upstream.got("v1")]


async def best(reach, query):
    return [hit.name for hit in (await reach.search(query)).tools][:1]


@pytest.mark.parametrize(
    ("limit", "status", "refused"),
    [
        (25, 400, []),
        (10, 200, [16]),
        (10, 400, [16]),
        (8, 413, [16]),
        (5, 422, [16, 8]),
        (4, 500, [16, 8]),
        (1, 400, [16, 8, 4, 2]),
    ],
)
async def test_the_batch_size_is_found_once(upstream, open_with, limit, status, refused):
    reach = await open_with(refusing(lambda texts: len(texts) > limit, status), *TOOLS)
    assert await best(reach, "umbrella") == ["weather"]
    assert [size for size in sizes(upstream) if size > limit] == refused
    assert sum(size for size in sizes(upstream) if size <= limit) == len(TOOLS) + 1


async def test_a_limit_on_the_whole_request_is_found(open_with):
    reach = await open_with(refusing(lambda texts: len("".join(texts)) > 150, 400), *TOOLS)
    assert await best(reach, "umbrella") == ["weather"]


async def test_a_server_that_drops_texts_past_its_limit_is_used(open_with):
    reach = await open_with(lambda texts: embeddings(texts[:1]), *TOOLS)
    assert await best(reach, "umbrella") == ["weather"]


@pytest.mark.parametrize(("status", "words"), [(413, "no"), (500, "input is too large to process")])
async def test_a_long_text_is_cut_and_batches_stay_large(upstream, open_with, status, words):
    reach = await open_with(refusing(lambda texts: max(map(len, texts)) > 300, status, words), WORDY, *TOOLS)
    assert await best(reach, "courier") == ["wordy"]
    assert sizes(upstream).count(16) == 3
    assert await best(reach, "umbrella " + "x" * 400) == ["weather"]


async def test_a_passing_fault_does_not_shrink_later_batches(upstream, open_with):
    reach = await open_with(refusing(lambda _: len(upstream.received) == 2, 500), *TOOLS)
    assert await best(reach, "umbrella") == ["weather"]
    assert sizes(upstream) == [16, 16, 1, 8, 7, 16, 1]


@pytest.mark.parametrize(("status", "requests"), [(400, 3), (422, 3), (500, 2), (404, 1), (429, 1), (503, 1)])
async def test_another_fault_ends_it_soon_and_is_quoted(upstream, open_with, caplog, status, requests):
    reach = await open_with(lambda _: Answer({"error": f"no model m for {KEY}"}, status), WORDY, *TOOLS)
    assert [await best(reach, "forecast") for _ in range(3)] == [["weather"]] * 3
    assert len(sizes(upstream)) == requests
    assert f'HTTP {status} {{"error": "no model m for ***"}}' in caplog.text


@pytest.mark.parametrize("answer", [Answer({"error": f"wrong key {KEY[:10]}..."}, 401), HANG_UP])
async def test_a_wrong_key_or_a_lost_connection_costs_one_request(upstream, open_with, caplog, answer):
    reach = await open_with(lambda _: answer, *TOOLS)
    assert await best(reach, "forecast") == ["weather"]
    assert sizes(upstream) == [16]
    assert "words alone" in caplog.text and KEY[:10] not in caplog.text


async def test_llama_cpp_is_used_although_a_text_is_too_long_for_it(open_reach, caplog):
    with running_llama("--embeddings", "--pooling", "mean", "--batch-size", "64", "--ubatch-size", "64") as llama:
        model = {"base_url": f"{llama.url}/v1", "name": "m", "api_key": llama.key}
        reach = await open_reach(WORDY, WEATHER, semantic_router={"model": model})
        found = await reach.search("umbrella")
    assert "words alone" not in caplog.text
    assert "meaning" in found.tools[0].why
