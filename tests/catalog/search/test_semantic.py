import threading

import pytest

from support.upstream import Answer
from support.waiting import missing, soon

TOOLS = [
    {"name": "t1", "description": "查询某个城市未来几天的天气预报。"},
    {"name": "t2", "description": "Send a parcel to a customer's address."},
    {"name": "t3", "description": "Give back the price of a purchase."},
]
TOPICS = [("天气", "umbrella"), ("parcel", "快递"), ("price", "money")]


def embeddings(request):
    """A model with one dimension a topic, and one for everything else."""
    vectors = [[float(any(word in text for word in topic)) for topic in TOPICS] for text in request.json["input"]]
    return {"data": [{"index": n, "embedding": [*v, float(not any(v))]} for n, v in reversed(list(enumerate(vectors)))]}


@pytest.fixture
def endpoint(upstream):
    upstream.answer("v1", embeddings)
    return {"model": {"base_url": f"{upstream.url}/v1", "name": "m", "api_key": "key-of-the-endpoint"}}


async def test_an_embeddings_endpoint_gives_meaning(upstream, open_reach, endpoint):
    reach = await open_reach(*TOOLS, semantic_router=endpoint)
    found = await reach.search("do I need an umbrella")
    assert found.match and found.tools[0].name == "t1" and "meaning" in found.tools[0].why
    assert not (await reach.search("sing something")).match
    assert upstream.got("v1")[0].headers["Authorization"] == "Bearer key-of-the-endpoint"


async def test_the_model_cannot_push_the_best_by_words_out_of_the_top_five(open_reach, endpoint):
    def operation(name, description):
        execution = {"channel": "http", "method": "GET", "endpoint": f"http://127.0.0.1:9/{name}"}
        return {"name": name, "description": description, "execution": execution}

    tools = [operation(f"p{n}", "A price.") for n in range(12)]
    tools += [operation("wanted", "Zebra."), operation("other", "Zebra, and much else besides that.")]
    reach = await open_reach(*tools, semantic_router=endpoint)
    names = [hit.name for hit in (await reach.search("zebra moneyish")).tools]
    assert "wanted" in names and "other" not in names


async def test_only_a_changed_tool_is_embedded_again(upstream, open_reach, endpoint):
    await (await open_reach(*TOOLS, semantic_router=endpoint)).search("x")
    upstream.received.clear()
    changed = await open_reach(*TOOLS[:2], {"name": "t3", "description": "Return money."}, semantic_router=endpoint)
    await changed.search("x")
    assert [each.json["input"] for each in upstream.got("v1")] == [["t3: Return money."], ["x"]]


async def test_a_server_ranks_by_words_while_its_model_loads(upstream, open_api, endpoint):
    loaded = threading.Event()
    upstream.answer("v1", lambda request: Answer(embeddings(request), after=loaded))
    client = (await open_api(*TOOLS, semantic_router=endpoint)).client("mei")

    async def best(query):
        return [hit["name"] for hit in (await client.post("/v1/tools/search", json={"query": query})).json()["tools"]][
            :1
        ]

    assert (await best("parcel"), await best("umbrella")) == (["t2"], [])
    loaded.set()
    assert await soon(lambda: best("umbrella")) == ["t1"]


@pytest.mark.parametrize("answer", [Answer({}, 500), {"data": []}, {"data": "no"}, None])
async def test_without_a_model_words_answer_with_one_warning(upstream, open_reach, endpoint, tmp_path, caplog, answer):
    upstream.answer("v1", answer)
    (tmp_path / "empty").mkdir()
    reach = await open_reach(*TOOLS, semantic_router=endpoint if answer else {"model": "empty"})
    assert [(await reach.search("parcel")).tools[0].name for _ in range(3)] == ["t2"] * 3
    assert caplog.text.count("words alone") == 1
    assert "background work failed" not in caplog.text


@pytest.mark.timeout(900)
async def test_the_default_model_crosses_languages(open_reach, caplog):
    reach = await open_reach(*TOOLS, semantic_router={"enabled": True})
    found = await reach.search("is it going to snow tomorrow")
    if "words alone" in caplog.text:
        missing("the default embedding model")
    assert found.match and found.tools[0].name == "t1"
    assert (await reach.search("我要退款")).tools[0].name == "t3"
    assert not (await reach.search("who composed the ninth symphony")).match


@pytest.mark.parametrize("query", ["发票", "请帮我查一下发票"])
async def test_the_only_tool_that_holds_the_word_comes_first_whatever_the_model_says(
    upstream, open_reach, endpoint, query
):
    def misleading(request):
        vectors = [[0.0, 1.0] if "抬头" in text else [1.0, 0.0] for text in request.json["input"]]
        return {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}

    upstream.answer("v1", misleading)
    holder = {"name": "t4", "description": "登记客户的抬头、税号和地址，供以后开具发票。"}
    found = await (await open_reach(*TOOLS, holder, semantic_router=endpoint)).search(query)
    assert found.tools[0].name == "t4" and "发票" in found.tools[0].why
