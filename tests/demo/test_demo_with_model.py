from support.model import Model, call
from support.people import write_config
from support.process import cli


def test_a_configured_model_makes_the_demos_calls(upstream, tmp_path):
    order = call("create_order", sku="87234", quantity=100)
    model = Model(
        upstream, order, "Ordered.", order, "Not allowed.", call("pay_deposit", order_id="ORD1001"), "Unsure."
    )
    done = cli("demo", "--config", write_config(tmp_path, [], model=model.settings()))
    assert done.returncode == 0, done.stderr
    assert all(word in done.stdout for word in ["pending", "denied", "unknown", "orders: 1, payments: 1"])
