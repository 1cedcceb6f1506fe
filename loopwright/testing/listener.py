"""HTTP on loopback, with a thread for each connection."""

import socket
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from threading import Thread
from typing import Any
from weakref import WeakSet

STOP_WITHIN_SECONDS = 0.01


@dataclass(frozen=True)
class Response:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    hang_up: bool = False
    pause: tuple[int, float] = 0, 0  # after this many bytes, for this many seconds


class Listener(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, respond: Callable[[str, dict[str, str], bytes], Response]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._clients: WeakSet[socket.socket] = WeakSet()

    def start(self) -> None:
        Thread(target=self.serve_forever, args=(STOP_WITHIN_SECONDS,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for client in list(self._clients):  # or those kept alive would still be served
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without the reverse DNS look-up, which can take seconds

    def process_request(self, request: Any, client_address: Any) -> None:
        self._clients.add(request)
        super().process_request(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # head and body leave in one write

    def do_POST(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = int(headers.get("content-length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            raise ConnectionAbortedError  # a killed client is not a malformed request
        response = self.server.respond(self.path.partition("?")[0], headers, raw)
        self.send_response_only(response.status)
        for name, value in {"content-type": "application/json", **response.headers}.items():
            self.send_header(name, value)
        # Promising a byte that never comes is how the client learns that the connection broke.
        self.send_header("content-length", str(len(response.body) + response.hang_up))
        self.end_headers()
        sent, seconds = response.pause
        if seconds:
            self.wfile.write(response.body[:sent])
            self.wfile.flush()
            time.sleep(seconds)
        self.wfile.write(response.body[sent if seconds else 0 :])
        self.close_connection |= response.hang_up

    do_GET = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass
