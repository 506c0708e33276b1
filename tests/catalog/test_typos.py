import pytest

from agent_reach.catalog.typos import is_restyled, is_typo


def pairs(text):
    return [tuple(each.split("/")) for each in text.split()]


@pytest.mark.parametrize(
    ("asked", "known"),
    pairs("""
        getPaidInvoices/get_paid_invoices GET-PAID-INVOICES/get_paid_invoices getpaidinvoices/get_paid_invoices
        get_report_v_2/getReportV2 查询_库存/查询库存 list_un_paid/list_unpaid getSizeMb/get_size_mb
    """),
)
def test_another_style(asked, known):
    assert is_restyled(asked, known)


@pytest.mark.parametrize(
    ("asked", "known"),
    pairs("""
        get_paid_invoces/get_paid_invoices queryStok/query_stock qeury_stock/query_stock gte_order/get_order
        query_salery/query_salary get_orderr/get_order get_oder/get_order getpaidinvoces/get_paid_invoices
        get_paid_invoces/getpaidinvoices get_piad_invoces/get_paid_invoices get_unpiad_bills/get_unpaid_bills
        get_order/get_orders list_category/list_categories get_reprot_v2/get_report_v2 get_invoic/get_invoice
        list_canceled/list_cancelled get_sku_stok/get_sku_stock 查询stok/查询stock list_webhoks/list_webhooks
        gt_order/get_order geet_order/get_order
    """),
)
def test_a_typo(asked, known):
    assert is_typo(asked, known)


DIFFERENT = pairs("""
    get_unpaid_invoices/get_paid_invoices listInactiveUsers/listActiveUsers get_nonzero_stock/get_zero_stock
    list_not_shipped/list_shipped orders_no_tax/orders_tax orders_without_tax/orders_with_tax
    disconnect_device/connect_device deactivate_user/activate_user get_async_jobs/get_sync_jobs
    get_atypical_days/get_typical_days getunpaidinvoices/getpaidinvoices list_unsynced/list_synced
    get_report_v1/get_report_v2 sales_q3/sales_q4 top10_items/top100_items top_items/top10_items get_v1_2/get_v12
    get_tier_two/get_tier_ten get_phase_ii/get_phase_iii get_plan_a/get_plan_b get_plan_a/get_plan getplana/getplan
    set_order_state/get_order_state setorderstate/getorderstate unlock_account/lock_account
    enable_user/disable_user import_orders/export_orders encrypt_file/decrypt_file
    get_min_price/get_max_price get_buyer_name/get_payer_name get_payee_name/get_payer_name
    get_contact/get_contract getcontactlist/getcontractlist get_card_items/get_cart_items get_form_data/get_from_data
    get_employee/get_employer get_county_code/get_country_code get_stack/get_stock get_news/get_new
    usd_to_eur/eur_to_usd copy_from_store/copy_to_store get_cny_rate/get_cnh_rate getusdtrate/getusdrate
    query_mysql/query_mssql get_power_MW/get_power_mW compile_c++/compile_c calculateETA/calculate_tax
    查询未付款的订单/查询已付款的订单 查询不合格产品/查询合格产品 查询非会员订单/查询会员订单
    查询第一季度销量/查询第二季度销量 设置订单的状态/获取订单的状态 查询买家的信息/查询卖家的信息
""")


@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_another_meaning_in_either_direction(one, other):
    assert not any(is_same(*pair) for is_same in (is_restyled, is_typo) for pair in [(one, other), (other, one)])
