"""How `loopwright up` starts the inbox: on a socket that is already listening."""

import select
import socket
import sys

from loopwright import environment

# Importing takes a second of a core, which the server and the worker need first, unless a visitor comes.
HEAD_START_SECONDS = 5


def main() -> None:
    environment.conceal()
    listener = socket.socket(fileno=int(sys.argv[1]))
    select.select([listener], [], [], HEAD_START_SECONDS)

    from console.inbox.app import serve
    from loopwright.settings import Settings

    serve(Settings.load(), listener)


main()
