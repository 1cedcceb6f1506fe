"""The command line on a pseudo-terminal."""

import os
import pty
import select
import signal
import subprocess

from tests.support.stack import BIN, eventually


class Terminal:
    def __init__(self, stack, *args, cwd, columns=150):
        self._ours, theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        env = stack.env | {"TERM": "xterm", "COLUMNS": str(columns)}
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job passes on "ignore"
        self.process = subprocess.Popen([BIN / "loopwright", *args], env=env, cwd=cwd, **streams)
        self._unread = ""

    def expect(self, text):
        def appeared():
            while select.select([self._ours], [], [], 0)[0]:
                self._unread += os.read(self._ours, 65536).decode(errors="replace")
            return text in self._unread

        eventually(appeared, what=repr(text))
        before, _, self._unread = self._unread.partition(text)
        return before

    def type(self, line):
        os.write(self._ours, f"{line}\n".encode())
