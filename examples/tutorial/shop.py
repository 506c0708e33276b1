"""The tutorial's shop: the API that shop.json describes. It prints each request, and keeps its orders in memory.

It has no protection against duplicates, so every POST that reaches it is a new order.
"""

import argparse
import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

STOCK = {"87234": 42, "10001": 0}
ORDERS: list[dict[str, object]] = []


class Shop(BaseHTTPRequestHandler):
    """Answers the three operations of shop.json."""

    def do_GET(self) -> None:
        sku = self.path.removeprefix("/stock/")
        if self.path == "/orders":
            self.answer(200, ORDERS)
        elif sku in STOCK:
            self.answer(200, {"sku": sku, "available": STOCK[sku]})
        else:
            self.answer(404, {"message": "no such product"})

    def do_POST(self) -> None:
        wanted = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/orders" or wanted["sku"] not in STOCK:
            self.answer(404, {"message": "no such product"})
            return
        order = {"order_id": f"PO-{1001 + len(ORDERS)}", "sku": wanted["sku"], "quantity": wanted["quantity"]}
        ORDERS.append(order)
        self.answer(201, order)

    def answer(self, status: int, data: object) -> None:
        body = json.dumps(data).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        print(self.command, self.path, code, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the tutorial's shop on loopback.")
    parser.add_argument("--port", type=int, default=8765)
    port = parser.parse_args().port
    with HTTPServer(("127.0.0.1", port), Shop) as server, suppress(KeyboardInterrupt):
        print(f"The shop is open at http://127.0.0.1:{port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
