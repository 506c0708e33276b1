"""A workflow that orders, pays and ships, whose later steps and compensation need the order's id from its reply."""

from support.upstream import Answer, schema

BY_ORDER = schema(order_id="string")
ORDER = {"id": "order", "tool": "order", "args": {"sku": "{{ input.sku }}"}}
PAY = {"id": "pay", "tool": "pay", "args": {"order_id": "{{ order.order_id }}"}}
SHIP = {"id": "ship", "tool": "ship", "args": {"order_id": "{{ order.order_id }}"}}
BUY = {"description": "order, pay and ship", "input_schema": schema(sku="string"), "steps": [ORDER, PAY, SHIP]}
NO = Answer({"error": "no"}, 409)
PURCHASE = {**BUY, "steps": [ORDER, PAY], "output": {"order_id": "{{ order.order_id }}"}}
NESTED = {**ORDER, "tool": "purchase"}


def order_tools(upstream, **changes):
    """`changes` gives more keys for the tool of each name."""
    cancel = {"tool": "cancel", "args": {"order_id": "{{ output.order_id }}"}}
    keys = {
        "order": {"args": schema(sku="string"), "gate": "none", "compensation": cancel},
        "pay": {"gate": "none", "compensation": "refund"},
        "ship": {"gate": "none"},
        "cancel": {},
        "refund": {},
    }
    return [
        upstream.write(name, {"order_id": "O1"}, **{"args": BY_ORDER, **own, **changes.get(name, {})})
        for name, own in keys.items()
    ]


def writes(upstream):
    """Each write that arrived, with the order or the SKU that it named."""
    return [" ".join([each.path[1:], *map(str, each.json.values())]) for each in upstream.received]
