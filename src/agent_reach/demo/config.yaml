# The demo fills in each upper-case name that follows a dollar sign.
reach:
  semantic_router: {enabled: false, learn: true}
  users:
    - {name: li, token: $LI_TOKEN, roles: [operator, admin]}
    - {name: visitor, roles: [guest]}
  agents:
    - {name: buyer, token: $BUYER_TOKEN, roles: [operator], acts_for: ["*"]}
  credentials:
    shop: {bearer: $SHOP_TOKEN, hosts: [127.0.0.1]}
  workflows:
    order_and_ship:
      description: Order a SKU and ship it, or else cancel the order.
      input_schema: {type: object, properties: {sku: {type: string}, quantity: {type: integer}}, required: [sku, quantity]}
      steps:
        - {id: order, tool: create_order, args: "{{ input }}"}
        - {id: ship, tool: ship_order, args: {order_id: "{{ order.order_id }}"}}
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
      compensation: cancel_order
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/orders, credential: shop}
    - name: cancel_order
      description: Cancel a purchase order.
      input_schema: &order {type: object, properties: {order_id: {type: string}}, required: [order_id]}
      preview: "Cancel order {{ args.order_id }}"
      idempotent: true
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/cancellations, credential: shop}
    - name: ship_order
      description: Book a courier for an order.
      input_schema: *order
      gate: none
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/shipments, credential: shop}
    - name: pay_deposit
      description: Pay the deposit on an order.
      input_schema: *order
      gate: none
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/payments, credential: shop}
    - name: correct_stock
      description: Set the number of units in stock for one SKU, after a count.
      input_schema:
        type: object
        properties: {sku: {type: string}, available: {type: integer, minimum: 0}}
        required: [sku, available]
      preview: "Set the stock of SKU {{ args.sku }} to {{ args.available }}"
      snapshot: query_stock
      execution: {channel: http, method: POST, endpoint: $SHOP_URL/corrections, credential: shop}
    - name: count_shelf
      description: Ask the warehouse to count one SKU by hand.
      input_schema:
        type: object
        properties: {sku: {type: string}, by: {type: string, format: date}}
        required: [sku]
      preview: "Count SKU {{ args.sku }} on the shelf"
      execution: {channel: manual}
    - name: refund_deposit
      description: Ask for the deposit on an order to be paid back.
      input_schema: *order
      preview: "Refund the deposit on {{ args.order_id }}"
      gate: approve
      execution: {channel: manual}
    - name: sales_report
      description: List every sale of the year.
      input_schema: {type: object, properties: {}}
      result: {max_chars: 800}
      execution: {channel: http, endpoint: $SHOP_URL/sales, credential: shop}
