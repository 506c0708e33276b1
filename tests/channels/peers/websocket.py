import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from support.faults import Networked


def echo(socket):
    with suppress(ConnectionClosed):
        socket.send(socket.recv())


@contextmanager
def exchange(_):
    with serve(echo, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Networked(
            server.socket.getsockname()[1],
            lambda port: {"channel": "websocket", "endpoint": f"ws://127.0.0.1:{port}", "send": "{{ args.text }}"},
            is_request=lambda data: data[0] == 0x81,  # a text frame, whose content is masked
        )


CASES = {"websocket": exchange}
