TOOLS = [
    {"name": "weather", "description": "Forecast rain"},
    {"name": "salary", "description": "Show a payslip", "permission": {"required_roles": ["finance"]}},
]


async def test_a_search_is_answered_for_its_caller_and_joins_the_trace(open_api):
    api = await open_api(*TOOLS)
    trace = "ab" * 16
    fin = api.client("fin")
    headers = {"traceparent": f"00-{trace}-{'1' * 16}-01"}
    found = (await fin.post("/v1/tools/search", json={"query": "payslip", "limit": 1}, headers=headers)).json()
    assert ([hit["name"] for hit in found["tools"]], found["match"], found["trace_id"]) == (["salary"], True, trace)
    assert "payslip" in (await fin.get(f"/v1/traces/{trace}")).text
    assert "salary" not in (await api.client("mei").post("/v1/tools/search", json={"query": "payslip"})).text


async def test_a_malformed_search_is_refused(open_api):
    mei = (await open_api(*TOOLS)).client("mei")
    for body in ({}, {"query": 1}, {"query": "a", "limit": 0}, {"query": "a", "limt": 1}, {"query": "a" * 30_000}):
        assert (await mei.post("/v1/tools/search", json=body)).status_code == 400
