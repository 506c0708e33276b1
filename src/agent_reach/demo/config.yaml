# The demo fills in each upper-case name that follows a dollar sign.
reach:
  semantic_router: {enabled: false}
  users:
    - {name: li, token: $LI_TOKEN, roles: [operator, admin]}
    - {name: visitor, roles: [guest]}
  agents:
    - {name: buyer, token: $BUYER_TOKEN, roles: [operator], acts_for: ["*"]}
  credentials:
    shop: {bearer: $SHOP_TOKEN, hosts: [127.0.0.1]}
  registry:
    - name: query_stock
      description: Give the number of units in stock for one SKU.
      input_schema: {type: object, properties: {sku: {type: string}}, required: [sku]}
      result:
        warn: [{when: "output.available < `50`", message: stock is low}]
      execution: {channel: http, endpoint: "$SHOP_URL/stock/{sku}", credential: shop}
    - name: create_order
      description: Create a purchase order and return its number.
      input_schema:
        type: object
        properties: {sku: {type: string}, quantity: {type: integer, minimum: 1}}
        required: [sku, quantity]
      preview: "Order {{ args.quantity }} of SKU {{ args.sku }}"
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/orders, credential: shop}
    - name: pay_deposit
      description: Pay the deposit on an order.
      input_schema: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
      gate: none
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/payments, credential: shop}
    - name: sales_report
      description: List every sale of the year.
      input_schema: {type: object, properties: {}}
      result: {max_chars: 800}
      execution: {channel: http, endpoint: $SHOP_URL/sales, credential: shop}
