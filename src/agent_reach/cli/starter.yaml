# Paths start at this file's folder. ${NAME} and ${NAME:-default} read the environment.
reach:
  language: en # en or zh

  # With nobody listed, `agent-reach serve` makes one admin user and one agent, and says where their tokens are.
  # A token has at least 16 characters: `openssl rand -hex 16` makes one.
  # users:
  #   - {name: li, token: "${LI_TOKEN}", roles: [admin]}
  # agents:
  #   - {name: assistant, token: "${ASSISTANT_TOKEN}", acts_for: [li]}

  credentials:
    # Put SHOP_TOKEN in .env beside this file. Until then, calls are refused and nothing is sent.
    shop: {bearer: "${SHOP_TOKEN:?}"}

  registry:
    - name: query_stock
      description: Give the number of units in stock for one SKU.
      examples: [How many of 87234 do we have?, 87234 还有多少库存]
      avoid: It does not give prices.
      input_schema:
        type: object
        properties:
          sku: {type: string, description: The product's SKU.}
        required: [sku]
      execution: {channel: http, endpoint: "${SHOP_URL:-http://127.0.0.1:9000}/stock/{sku}", credential: shop}

    # A POST is a write: it waits for a person's yes, and is sent at most once.
    - name: create_order
      description: Create a purchase order and return its number.
      examples: [Order 100 more of 87234, 再采购 100 件]
      avoid: It does not change or cancel an order.
      input_schema:
        type: object
        properties:
          sku: {type: string, description: The product's SKU.}
          quantity: {type: integer, minimum: 1, description: How many units.}
        required: [sku, quantity]
      preview: "Order {{ args.quantity }} of {{ args.sku }}"
      execution: {channel: http, method: POST, endpoint: "${SHOP_URL:-http://127.0.0.1:9000}/orders", credential: shop}
