"""The application, and the server that it runs in."""

import signal
import socket
import sys

import uvicorn
from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from loopwright.settings import Settings

DRAIN_SECONDS = 3


def create(settings: Settings) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.get("/healthz")(lambda: PlainTextResponse("ok"))
    return app


def serve(settings: Settings, listener: socket.socket) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn drains, and then raises the signal again
        signal.signal(number, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        create(settings),
        log_level="warning",
        access_log=False,  # it would hold the token
        server_header=False,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    uvicorn.Server(config).run([listener])
