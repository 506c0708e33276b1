import pytest

from agent_reach.results.digest.roles import Role, role_of

CASES = {
    Role.ID: ["id", "ID", "_id", "iid", "uuid", "number", "key", "sku", "sha", "编号"],
    Role.NAME: ["name", "title", "login", "userName", "display_name", "subject", "标题", "名称"],
    Role.STATE: ["state", "orderStatus", "phase", "status_name", "订单状态"],
    Role.KIND: ["type", "priority", "error_detail", "失败原因", "assignee", "类型"],
    Role.AMOUNT: ["amount", "unit_price", "qty", "total", "订单金额"],
    Role.CODE: ["order_no", "invoiceNumber", "订单号", "商品编码"],
    Role.LABEL: ["customer_name", "lastname", "客户名称"],
    Role.TEXT: ["body", "message", "description", "备注"],
    Role.TIME: ["created_at", "creationTimestamp", "dueDate", "创建时间"],
    Role.OTHER: ["colour", "paid", "invalid", "android", "statement", "f1"],
    Role.REFERENCE: ["customer_id", "dagId", "userid", "用户ID"],
    Role.OPAQUE: ["node_id", "etag"],
    Role.LINK: ["html_url", "permalink"],
    Role.URL: ["url", "avatar_url", "href", "self"],
}


@pytest.mark.parametrize(("name", "role"), [(name, role) for role, names in CASES.items() for name in names])
def test_a_name_tells_a_role(name, role):
    assert role_of(name, "x") is role


@pytest.mark.parametrize(
    ("name", "value", "about", "role"),
    [
        ("f1", "https://shop.example/1", "", Role.URL),
        ("id", "https://shop.example/1", "", Role.ID),
        ("f1", "2026-01-05T09:30:00Z", "", Role.TIME),
        ("f1", "9f86d081884c7d659a2feaa0c55ad015", "", Role.OPAQUE),
        ("f1", "some words " * 9, "", Role.TEXT),
        ("comment", 3, "", Role.OTHER),
        ("is_paused", True, "", Role.KIND),
        ("has_wiki", True, "", Role.OTHER),
        ("ddh", "x", "订单号，唯一", Role.CODE),
        ("f1", "x", "Unique identifier of the order", Role.ID),
        ("f1", "x", "The name of the buyer.", Role.NAME),
        ("state", "x", "The name of the state.", Role.STATE),
    ],
)
def test_a_value_or_a_description_tells_what_a_name_does_not(name, value, about, role):
    assert role_of(name, value, about) is role
