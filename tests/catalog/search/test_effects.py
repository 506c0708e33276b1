import pytest

from agent_reach.catalog.search.effects import Effect, tool_effect, wanted_effect


@pytest.mark.parametrize(
    ("request_text", "effect"),
    [
        ("show order 12", Effect.READ),
        ("is the parcel late", Effect.READ),
        ("what orders came in today", Effect.LIST),
        ("who deleted the room", Effect.LIST),
        ("let me see the order", Effect.READ),
        ("my orders", Effect.LIST),
        ("comments on an order", Effect.LIST),
        ("comment on an order", Effect.CREATE),
        ("order list", Effect.LIST),
        ("add a customer", Effect.CREATE),
        ("Hi, could you please add a customer?", Effect.CREATE),
        ("how do I delete an order", Effect.DELETE),
        ("I'd like to get rid of this draft", Effect.DELETE),
        ("close the ticket", Effect.UPDATE),
        ("turn the porch light off", Effect.UPDATE),
        ("approve the claim", Effect.ACT),
        ("make the album private", Effect.UPDATE),
        ("make a private album", Effect.CREATE),
        ("make invoice for Acme", Effect.CREATE),
        ("take Ann out of the group", Effect.DELETE),
        ("email Ann the minutes", Effect.ACT),
        ("weather in Paris", Effect.UNKNOWN),
        ("", Effect.UNKNOWN),
        ("订单发货了吗", Effect.READ),
        ("今天有哪些订单", Effect.LIST),
        ("最近的提交", Effect.READ),
        ("帮我新建一个客户", Effect.CREATE),
        ("把这条评论删掉", Effect.DELETE),
        ("可以删除这个订单吗", Effect.DELETE),
        ("把我的工单关闭", Effect.UPDATE),
        ("已经取消的订单都导出来", Effect.READ),
        ("把这个搜索删掉", Effect.DELETE),
        ("我上传过的照片", Effect.READ),
        ("包裹到了没", Effect.READ),
        ("给客户寄样品", Effect.CREATE),
        ("让他也能用", Effect.ACT),
        ("北京天气", Effect.UNKNOWN),
    ],
)
def test_what_a_request_wants_done(request_text, effect):
    assert wanted_effect(request_text) is effect


@pytest.mark.parametrize(
    ("name", "summary", "route", "writes", "effect"),
    [
        ("get_orders_id", "", "GET /orders/{id}", False, Effect.READ),
        ("get_orders", "", "GET /orders", False, Effect.LIST),
        ("status", "", "GET /status", False, Effect.READ),
        ("listShopV1Order", "", "GET /order", False, Effect.LIST),
        ("findOrders", "Search orders", "POST /search", True, Effect.LIST),
        ("report", "", "POST /report", False, Effect.READ),
        ("get_key", "", "GET /key", True, Effect.READ),
        ("remove_order", "", "GET /remove", True, Effect.DELETE),
        ("post_orders", "", "POST /orders", True, Effect.CREATE),
        ("post_orders_id", "", "POST /orders/{id}", True, Effect.UPDATE),
        ("PostOrdersOrder", "Updates an order", "POST /orders/{order}/x", True, Effect.UPDATE),
        ("post_orders_id_finalize", "", "POST /orders/{id}/finalize", True, Effect.ACT),
        ("put_dept", "添加部门", "PUT /dept", True, Effect.CREATE),
        ("orderEdit", "", "PATCH /orders/{id}", True, Effect.UPDATE),
        ("archive", "Archive an order", "DELETE /orders/{id}", True, Effect.DELETE),
        ("create_order", "", " ", True, Effect.CREATE),
        ("Orders", "Lists the orders", " ", True, Effect.LIST),
        ("Tracker", "跟踪任务的详细信息", " ", True, Effect.UNKNOWN),
        ("WeatherTool", "All about the weather", " ", True, Effect.UNKNOWN),
    ],
)
def test_what_a_tool_does(name, summary, route, writes, effect):
    assert tool_effect(name, summary, *route.split(" "), writes=writes) is effect
