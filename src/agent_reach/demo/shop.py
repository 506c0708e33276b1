"""The shop: HTTP over SQLite. It knows nothing of the gateway."""

import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

SALES = 12_000
_TABLES = """
    create table stock (sku text primary key, name text, available integer, warehouse text);
    create table orders (id integer primary key, sku text, quantity integer, state text default 'open');
    create table payments (id integer primary key, order_id text);
    create table sales (id text, day text, city text, amount real, state text);
    insert into stock values ('87234', 'USB-C cable', 42, '杭州三号库'), ('55501', 'Charger', 310, '上海一号库');
"""


class Shop(ThreadingHTTPServer):
    """The demo's upstream system: an HTTP server on loopback, which serves from a thread as soon as it is made."""

    def __init__(self, path: Path, token: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.path = path
        self.token = token
        self.url = f"http://127.0.0.1:{self.server_port}"
        cities = ["杭州", "上海", "杭州", "深圳", "北京", "杭州", "上海"]
        sales = [
            (
                f"S{n:05}",
                f"2026-{1 + n % 12:02}-{1 + n % 28:02}",
                cities[n % 7],
                9.9 + n * 37 % 900,
                "paid" if n % 31 else "refunded",
            )
            for n in range(SALES)
        ]
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(_TABLES)
            database.executemany("insert into sales values (?, ?, ?, ?, ?)", sales)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def query(self, sql: str, *values: Any) -> list[dict[str, Any]]:
        with closing(sqlite3.connect(self.path)) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, values)]

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    """The shop's routes. A payment loses its reply and a shipment fails, on purpose."""

    server: Shop

    def do_GET(self) -> None:
        if not self._is_let_in():
            return
        if self.path == "/sales":
            self._answer(200, {"year": 2026, "rows": self.server.query("select * from sales")})
        elif found := self.server.query(
            "select * from stock where sku = ?", unquote(self.path.removeprefix("/stock/"))
        ):
            self._answer(200, found[0])
        else:
            self._answer(404, {"error": "no such product"})

    def do_POST(self) -> None:
        given = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self._is_let_in():
            return
        if self.path == "/orders":
            insert = (
                "insert into orders (sku, quantity) values (?, ?) returning 'ORD' || (1000 + id) as order_id, quantity"
            )
            self._answer(200, self.server.query(insert, given["sku"], given["quantity"])[0])
        elif self.path == "/payments":
            # The payment is taken, and the line drops before the shop can say so.
            self.server.query("insert into payments (order_id) values (?)", given["order_id"])
        elif self.path == "/cancellations":
            cancel = "update orders set state = 'cancelled' where 'ORD' || (1000 + id) = ?"
            self.server.query(cancel, given["order_id"])
            self._answer(200, {"order_id": given["order_id"], "state": "cancelled"})
        elif self.path == "/corrections":
            self.server.query("update stock set available = ? where sku = ?", given["available"], given["sku"])
            self._answer(200, given)
        elif self.path == "/shipments":
            self._answer(409, {"error": "no courier today"})
        else:
            self._answer(404, {"error": "no such route"})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _is_let_in(self) -> bool:
        let_in = self.headers["Authorization"] == f"Bearer {self.server.token}"
        if not let_in:
            self._answer(401, {"error": "wrong token"})
        return let_in

    def _answer(self, status: int, value: Any) -> None:
        body = json.dumps(value, ensure_ascii=False).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
