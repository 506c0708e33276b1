import json

import pytest

from support.upstream import Answer

NUMBER = {"type": "integer"}
TEXT = {"type": "string"}
PAGED = {"page": NUMBER, "limit": NUMBER}
BY_OFFSET = {"offset": NUMBER, "limit": NUMBER}


def rows(count, **more):
    return [{"id": f"r{n}", **more} for n in range(count)]


def link(**pages):
    return {"Link": ", ".join(f'<https://shop.example/rows?{query}>; rel="{rel}"' for rel, query in pages.items())}


#: The tool's arguments, those given, the body, the headers; then how the page is told, and the next arguments.
MORE = {
    "link": (PAGED, {}, rows(30), {**link(next="page=2&key=1"), "X-Total-Count": "73"}, "30 of 73", {"page": 2}),
    "link with a size": (PAGED, {"limit": 99}, rows(5), link(next="limit=5&page=2"), "more", {"limit": 5, "page": 2}),
    "link with a cursor": ({"since": TEXT}, {}, rows(2), link(next="since=a%2Fb"), "more", {"since": "a/b"}),
    "count header": (PAGED, {"page": 2}, rows(30), {"X-Total-Count": "73"}, "30 of 73", {"page": 3}),
    "a smaller page than asked": (PAGED, {"page": 2, "limit": 99}, rows(50), {"X-Total": "120"}, "of 120", {"page": 3}),
    "next page header": (PAGED, {}, rows(2), {"X-Next-Page": "2"}, "more", {"page": 2}),
    "pages header": (PAGED, {}, rows(2), {"X-WP-TotalPages": "3"}, "more", {"page": 2}),
    "range": (BY_OFFSET, {}, rows(10), {"Content-Range": "0-9/90"}, "10 of 90", {"offset": 10}),
    "offset": (BY_OFFSET, {"offset": 20}, {"dags": rows(10), "total_entries": 115}, {}, "10 of 115", {"offset": 30}),
    "chinese envelope": (
        {"pageIndex": NUMBER},
        {},
        {"code": 200, "data": {"count": 73, "pageIndex": 1, "pageSize": 20, "list": rows(20, name="x")}},
        {},
        "20 of 73",
        {"pageIndex": 2},
    ),
    "from zero": (
        PAGED,
        {},
        {"content": rows(20), "totalElements": 41, "number": 0, "last": False},
        {},
        "20 of 41",
        {"page": 1},
    ),
    "from zero by the schema": (
        {"page": {**NUMBER, "minimum": 0}},
        {},
        {"total": 9, "x": rows(5)},
        {},
        "of 9",
        {"page": 1},
    ),
    "address": (PAGED, {}, {"count": 9, "next": "/rows?page=2", "results": rows(5)}, {}, "5 of 9", {"page": 2}),
    "token": ({"pageToken": TEXT}, {}, {"files": rows(2), "nextPageToken": "007"}, {}, "more", {"pageToken": "007"}),
    "nested cursor": (
        {"cursor": TEXT},
        {},
        {"ok": True, "members": rows(2), "response_metadata": {"next_cursor": "dXN="}},
        {},
        "more",
        {"cursor": "dXN="},
    ),
    "continue": (
        {"continue": TEXT},
        {},
        {"metadata": {"continue": "ey"}, "items": rows(1)},
        {},
        "more",
        {"continue": "ey"},
    ),
    "connection": (
        {"after": TEXT},
        {},
        {"data": {"issues": {"nodes": rows(2), "totalCount": 7, "pageInfo": {"hasNextPage": True, "endCursor": "Y3"}}}},
        {},
        "2 of 7",
        {"after": "Y3"},
    ),
    "last id": (
        {"starting_after": TEXT},
        {},
        {"data": rows(3), "has_more": True},
        {},
        "more",
        {"starting_after": "r2"},
    ),
    "empty page": ({"cursor": TEXT}, {}, {"items": [], "next_cursor": "c"}, {}, "more", {"cursor": "c"}),
    "member": (
        {"page": {"type": "object", "properties": {"number": NUMBER, "size": NUMBER}}},
        {"page": {"size": 2}},
        {"data": rows(2), "meta": {"total": 5}},
        {},
        "2 of 5",
        {"page": {"size": 2, "number": 2}},
    ),
    "a full page": (PAGED, {"limit": 3}, rows(3), {}, "may have more", {"page": 2}),
    "an empty first page": (PAGED, {}, {"total": 9, "data": [], "users": rows(2)}, {}, "has more", {"page": 2}),
    "a usual size": (PAGED, {}, rows(30), {}, "may have more", {"page": 2}),
    "beside other lists": (PAGED, {}, {"total": 9, "data": rows(2), "included": rows(7)}, {}, "2 of 9", {"page": 2}),
    "in a page": (PAGED, {}, {"code": 0, "page": {"totalCount": 9, "list": rows(2)}}, {}, "2 of 9", {"page": 2}),
    "in a record": ({}, {}, {"id": 1, "total": 5000, "lines": {"data": rows(2), "has_more": True}}, {}, "more", None),
    "no argument for it": ({}, {}, {"total": 73, "items": rows(30)}, {}, "30 of 73", None),
    "an odd size": (PAGED, {"page": 2, "limit": 7}, {"total": 47, "items": rows(7)}, {}, "7 of 47", {"page": 3}),
    "a dozen": (PAGED, {"page": 2}, {"total": 42, "items": rows(12)}, {}, "part: 12 of 42", {"page": 3}),
    "a default size": ({**PAGED, "limit": {"default": 7}}, {}, rows(7), {}, "may have more", {"page": 2}),
    "a count of this page": (PAGED, {"limit": 3}, {"count": 3, "value": rows(3)}, {}, "may have more", {"page": 2}),
    "a count beside a cursor": (
        {"NextToken": TEXT},
        {},
        {"Count": 3, "Items": rows(3), "NextToken": "c"},
        {},
        "has more",
        {"NextToken": "c"},
    ),
    "from zero with no total": (
        PAGED,
        {},
        {"content": rows(2), "number": 0, "numberOfElements": 2, "last": False},
        {},
        "more",
        {"page": 1},
    ),
    "from zero by the description": (
        {"page": {**NUMBER, "description": "Zero-based page index"}},
        {},
        {"total": 9, "x": rows(5)},
        {},
        "of 9",
        {"page": 1},
    ),
    "rows from one": (
        {"startIndex": NUMBER},
        {"startIndex": 21},
        {"totalResults": 41, "startIndex": 21, "Resources": rows(20)},
        {},
        "part: 20 of 41",
        {"startIndex": 41},
    ),
    "first and max": ({"first": NUMBER, "max": NUMBER}, {"max": 3}, rows(3), {}, "may have more", {"first": 3}),
    "an offset that is a cursor": (
        {"offset": TEXT},
        {},
        {"records": rows(3), "offset": "itr/1"},
        {},
        "has more",
        {"offset": "itr/1"},
    ),
    "an object for the next page": (
        BY_OFFSET,
        {},
        {"data": rows(3), "next_page": {"offset": 3, "limit": 3}},
        {},
        "has more",
        {"offset": 3},
    ),
    "a list of links": (
        {"marker": TEXT},
        {},
        {"id": "b", "servers": rows(1), "servers_links": [{"rel": "next", "href": "/s?marker=m"}]},
        {},
        "has more",
        {"marker": "m"},
    ),
    "a vocabulary": (PAGED, {}, {"hydra:member": rows(3), "hydra:totalItems": 9}, {}, "3 of 9", {"page": 2}),
    "a cursor in a record": (
        {"cursor": TEXT},
        {},
        {"name": "inbox", "items": rows(3), "nextCursor": "c"},
        {},
        "has more",
        {"cursor": "c"},
    ),
    "backwards": (
        {"starting_after": TEXT, "ending_before": TEXT},
        {"ending_before": "r9"},
        {"data": rows(3), "has_more": True},
        {},
        "has more",
        {"ending_before": "r0"},
    ),
    "a link that the tool cannot follow": (PAGED, {}, rows(3), link(next="limit=3&cursor=c"), "cursor=c", None),
    "a cursor in a header": (
        {"continuationToken": TEXT},
        {},
        {"count": 2, "value": rows(2)},
        {"x-ms-continuationtoken": "c"},
        "has more",
        {"continuationToken": "c"},
    ),
    "an unknown cursor": ({"cursor": TEXT}, {}, {"items": rows(20), "nextBatch": "c"}, {}, "may have more", None),
    "a date is no offset": ({"start": TEXT}, {}, {"total": 73, "items": rows(30)}, {}, "30 of 73", None),
}
#: The same; then whether the summary says that this is the last page.
NO_MORE = {
    "all": (PAGED, {}, rows(5), {"X-Total-Count": "5"}, False),
    "a short page": (PAGED, {"limit": 5}, rows(3), {}, False),
    "last by link": (PAGED, {"page": 2}, rows(30), {**link(prev="page=1"), "X-Total-Count": "60"}, True),
    "last by count": (PAGED, {"page": 3}, rows(13), {"X-Total-Count": "73"}, True),
    "last and full": (PAGED, {"page": 2, "limit": 30}, {"total": 60, "items": rows(30)}, {}, True),
    "last by offset": (BY_OFFSET, {"offset": 60}, {"total": 73, "items": rows(13)}, {}, True),
    "past the end": (PAGED, {"page": 9}, {"total": 73, "items": []}, {}, True),
    "no next": ({"cursor": TEXT, "limit": NUMBER}, {"limit": 2}, {"items": rows(2), "next_cursor": ""}, {}, False),
    "said so": ({"page_token": TEXT}, {}, {"items": rows(2), "has_more": False, "page_token": "p"}, {}, False),
    "no cursor given": ({"continue": TEXT}, {}, {"metadata": {"resourceVersion": "7"}, "items": rows(20)}, {}, False),
    "the same cursor": ({"cursor": TEXT}, {"cursor": "c"}, {"items": [], "next_cursor": "c"}, {}, False),
    "no offset given": ({"offset": TEXT}, {"offset": "itr/1"}, {"records": rows(100)}, {}, False),
    "a size that counts": (BY_OFFSET, {}, {"results": rows(7), "limit": 25, "size": 7}, {}, False),
    "a link to nothing": (
        {"cursor": TEXT},
        {},
        rows(2),
        {"Link": '</r?cursor=c>; rel="next"; results="false"'},
        False,
    ),
    "a bill": ({}, {}, {"total": 250, "items": rows(3, price=80)}, {}, False),
    "an order": (PAGED, {}, {"order_no": "SO1", "total": 250, "items": rows(3)}, {}, False),
    "an order in a wrapper": ({}, {}, {"data": {"id": 1, "next": "pay", "count": 9, "tags": rows(1)}}, {}, False),
    "a document's pages": ({}, {}, {"pages": 12, "authors": rows(2)}, {}, False),
    "a next step": ({}, {}, {"next": "review", "done": False, "steps": rows(2)}, {}, False),
    "a count of something else": ({}, {}, {"count": 120, "tags": ["a"]}, {}, False),
}


async def answer(open_reach, upstream, properties, args, body, headers, **keys):
    schema = {"type": "object", "properties": properties}
    reach = await open_reach(upstream.tool("rows", Answer(body, headers=headers), args=schema, **keys))
    action = await reach.call("rows", args)
    assert action.status == "ok", action.summary
    return action


def next_args(action):
    _, found, args = action.summary.partition("repeat the call with ")
    return json.loads(args.splitlines()[0]) if found else None


@pytest.mark.parametrize("case", MORE)
async def test_a_page_says_that_it_is_one_and_how_to_get_the_next(open_reach, upstream, case):
    *call, told, following = MORE[case]
    action = await answer(open_reach, upstream, *call)
    assert ("partial" in action.flags, told in action.summary, next_args(action)) == (True, True, following)


@pytest.mark.parametrize("case", NO_MORE)
async def test_nothing_leads_past_the_end(open_reach, upstream, case):
    *call, is_last = NO_MORE[case]
    action = await answer(open_reach, upstream, *call)
    assert (action.flags, "last page" in action.summary, next_args(action)) == ([], is_last, None)


async def test_the_next_page_is_named_by_the_argument_and_not_by_its_name_on_the_wire(open_reach, upstream):
    placed = {"parameters": {"leaf": {"in": "query", "name": "page[number]"}}}
    headers = link(next="page%5Bnumber%5D=2")
    assert next_args(await answer(open_reach, upstream, {"leaf": NUMBER}, {}, rows(1), headers, execution=placed)) == {
        "leaf": 2
    }


async def test_the_page_is_told_beside_a_tools_own_sentence_and_selection(open_reach, upstream):
    result = {"select": "items[*].id", "summary": "Found them."}
    action = await answer(open_reach, upstream, PAGED, {}, {"total": 9, "items": rows(5)}, {}, result=result)
    assert (action.summary.splitlines()[1], next_args(action)) == ("This is only a part: 5 of 9.", {"page": 2})


async def test_a_declared_rule_wins_over_the_guess(open_reach, upstream):
    body = {"total": 9, "items": rows(5), "again": False}
    assert (await answer(open_reach, upstream, PAGED, {}, body, {}, result={"more": "output.again"})).flags == []


async def test_the_total_of_a_write_is_of_what_it_did(open_reach, upstream):
    body = {"total": 100, "failed": rows(3)}
    assert (await answer(open_reach, upstream, {}, {}, body, {}, method="POST", gate="none")).flags == []


async def test_a_cursor_is_shown_whole_or_not_at_all(open_reach, upstream):
    action = await answer(open_reach, upstream, {"cursor": TEXT}, {}, rows(1), link(next=f"cursor={'c' * 3000}"))
    assert ("ccc" in action.summary, "too long" in action.summary) == (False, True)
