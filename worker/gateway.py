"""A program that runs Temporal's dev server and is the only way to it: `python -m worker.gateway PLAN`.

Where it can, `worker.server` starts it in a private network, so no port that Temporal opens exists for anyone
else. The listeners that it is handed were opened outside, and still take connections from there.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException, parse_headers
from io import BytesIO
from threading import Thread
from typing import NamedTuple
from urllib.parse import urlsplit

from worker.isolation import LOOPBACK, Accounts, raise_loopback

LOOPBACK_NAMES = (LOOPBACK, "localhost", "::1")
LONGEST_HEAD = 65536
HEAD_SECONDS = 30
PR_SET_PDEATHSIG = 1
REFUSAL = b"HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\nThis server answers only its owner.\n"


class Plan(NamedTuple):
    command: list[str]
    grpc: tuple[int, int]  # our listener's descriptor, and Temporal's port
    ui: tuple[int, int]
    is_private: bool
    accounts: int | None  # the descriptor for `Accounts`, if this system can tell them apart
    owner: int
    report: int  # the descriptor that takes our pid and Temporal's


def main(plan: Plan) -> int:
    if plan.is_private:
        raise_loopback()
    accounts = Accounts(socket.socket(fileno=plan.accounts)) if plan.accounts else None

    def admits(visitor: socket.socket) -> bool:
        return not accounts or accounts.behind(visitor) == plan.owner

    temporal = subprocess.Popen(plan.command, preexec_fn=_die_with_parent)
    try:
        signal.signal(signal.SIGTERM, lambda *_: temporal.terminate())
        with os.fdopen(plan.report, "w") as report:
            print(os.getpid(), temporal.pid, file=report)
        # A browser cannot speak gRPC's unencrypted HTTP/2, so only the UI's requests need reading.
        for (listener, port), opening in ((plan.grpc, lambda _: b""), (plan.ui, _own_request)):
            Thread(target=_accept, args=(listener, port, admits, opening), daemon=True).start()
        return temporal.wait()
    finally:
        temporal.kill()


def _die_with_parent() -> None:
    if sys.platform == "linux":  # elsewhere, the next `up` or `down` stops what is left
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


Opening = Callable[[socket.socket], bytes | None]  # what to send first, or None to refuse


def _accept(descriptor: int, port: int, admits: Callable[[socket.socket], bool], opening: Opening) -> None:
    listener = socket.socket(fileno=descriptor)
    while True:
        try:
            visitor, _ = listener.accept()
            if admits(visitor):
                Thread(target=_forward, args=(visitor, port, opening), daemon=True).start()
            else:
                with visitor, suppress(OSError):
                    visitor.send(REFUSAL, socket.MSG_DONTWAIT)
        except (OSError, RuntimeError):  # out of descriptors or threads, for now
            time.sleep(0.1)


def _forward(visitor: socket.socket, port: int, opening: Opening) -> None:
    with visitor, suppress(OSError):
        if (first := opening(visitor)) is None:
            visitor.sendall(REFUSAL)
            return
        with socket.create_connection((LOOPBACK, port)) as temporal:
            for end in (visitor, temporal):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            temporal.sendall(first)
            asking = Thread(target=_copy, args=(visitor, temporal, socket.SHUT_WR), daemon=True)
            asking.start()
            _copy(temporal, visitor, socket.SHUT_RDWR)  # which also ends the other direction
            asking.join()


def _copy(source: socket.socket, target: socket.socket, ending: int) -> None:
    with suppress(OSError):
        while chunk := source.recv(65536):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(ending)


def _own_request(visitor: socket.socket) -> bytes | None:
    """Marked as its connection's last, so that no request follows it unread."""
    received = b""
    visitor.settimeout(HEAD_SECONDS)
    while b"\r\n\r\n" not in received:
        if len(received) > LONGEST_HEAD or not (chunk := visitor.recv(LONGEST_HEAD)):
            return None
        received += chunk
    visitor.settimeout(None)
    line, _, rest = received.partition(b"\r\n")
    with suppress(HTTPException, ValueError):
        headers = parse_headers(BytesIO(rest))
        (host,) = headers.get_all("host", [])
        is_link = line.startswith(b"GET ") and headers.get("sec-fetch-dest") == "document"
        if (
            urlsplit(f"//{host}").hostname in LOOPBACK_NAMES
            and headers.get("origin") in (None, f"http://{host}")
            and (is_link or headers.get("sec-fetch-site") in (None, "none", "same-origin"))
        ):
            return line + b"\r\nConnection: close\r\n" + rest
    return None


if __name__ == "__main__":
    sys.exit(main(Plan(*json.loads(sys.argv[1]))))
