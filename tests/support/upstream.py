"""A real HTTP server on loopback that answers as a test tells it to."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Answer:
    """`body` is sent as JSON unless it is bytes. With `hang_up`, the connection closes with no answer."""

    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    after: float | threading.Event = 0
    hang_up: bool = False


HANG_UP = Answer(hang_up=True)


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes
    at: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


def schema(*required, **properties):
    """An object schema. A property is a type's name or a whole schema; all are required unless some are named."""
    properties = {name: {"type": each} if isinstance(each, str) else each for name, each in properties.items()}
    return {"type": "object", "properties": properties, "required": [n for n in required or properties if n]}


class Upstream(ThreadingHTTPServer):
    """Routes by the first segment of the path."""

    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self._scripts = {}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, route, *answers):
        """Each answer is given once and the last from then on: data, an Answer, or a function of the request."""
        self._scripts[route] = list(answers)

    def got(self, route):
        return [each for each in self.received if each.path.split("/")[1] == route]

    def tool(self, name, *answers, method="GET", path="", args=None, execution=None, **keys):
        """The declaration of a tool served at /NAME."""
        self.answer(name, *(answers or [{"ok": True}]))
        http = {"channel": "http", "method": method, "endpoint": f"{self.url}/{name}{path}", **(execution or {})}
        return {
            "name": name,
            "description": name.replace("_", " "),
            "input_schema": args or schema(),
            "execution": http,
            **keys,
        }

    def write(self, name, *answers, **keys):
        return self.tool(name, *answers, **{"method": "POST", **keys})

    def next_answer(self, request):
        script = self._scripts.get(request.path.split("/")[1], [Answer({"error": "no route"}, 404)])
        answer = script.pop(0) if len(script) > 1 else script[0]
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else Answer(answer)

    def handle_error(self, request, client_address):
        """A caller that gives up is no error of the server's."""

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._respond
        raise AttributeError(name)

    def _respond(self):
        length = int(self.headers.get("Content-Length", 0))
        request = Received(self.command, self.path, self.headers, self.rfile.read(length), time.monotonic())
        if len(request.body) < length:  # its sender died first
            self.close_connection = True
            return
        self.server.received.append(request)
        answer = self.server.next_answer(request)
        if isinstance(answer.after, threading.Event):
            answer.after.wait(60)
        else:
            time.sleep(answer.after)
        if answer.hang_up:
            self.close_connection = True
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **answer.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
