"""The server, worker and inbox that run in the background, each known by a record in the data folder."""

import json
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil
from pydantic import BaseModel

from loopwright.files import write_whole

Name = Literal["server", "worker", "inbox"]

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class Record(BaseModel, frozen=True):
    pid: int
    born: float  # seconds after boot, which unlike the time of day does not shift; pids get reused
    boot: str = ""  # what starts at login gets much the same pid and `born` after every boot
    address: str = ""
    ui: str = ""
    wanted: str = ""  # the address that the settings asked for
    keys: str = ""  # the names of the providers' keys that it has
    configuration: str = ""  # set if `up` started it, and may therefore restart it

    @classmethod
    def of(cls, pid: int, **details: str) -> "Record":
        return cls(pid=pid, born=_born(psutil.Process(pid)), boot=_boot(), **details)

    @property
    def is_alive(self) -> bool:
        if self.boot and self.boot != _boot():
            return False
        try:
            process = psutil.Process(self.pid)
            return abs(_born(process) - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


def _born(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def _boot() -> str:
    return BOOT_ID.read_text().strip() if BOOT_ID.exists() else ""


def recorded(home: Path, name: Name) -> Record | None:
    file = home / f"{name}.json"
    return Record.model_validate_json(file.read_bytes()) if file.exists() else None


def running(home: Path, name: Name) -> Record | None:
    record = recorded(home, name)
    return record if record and record.is_alive else None


def remember(home: Path, name: Name, record: Record) -> None:
    write_whole(home / f"{name}.json", record.model_dump_json())


def log_file(home: Path, name: Name) -> Path:
    return home / f"{name}.log"


def launch(
    home: Path, name: Name, command: Sequence[str], env: Mapping[str, str], sockets: Sequence[int] = ()
) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C in the terminal does not reach it."""
    with log_file(home, name).open("ab") as log:
        return subprocess.Popen(
            command,
            cwd=home,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            pass_fds=sockets,
        )


def last_words(home: Path, name: Name) -> str:
    lines = log_file(home, name).read_text(errors="replace").strip().splitlines()
    words = lines[-1] if lines else "It left no message."
    with suppress(ValueError, LookupError, TypeError):  # it may be a line of the worker's log
        words = json.loads(words)["message"]
    return f"{words} (see {log_file(home, name)})"


def stop(home: Path, name: Name, patience: float) -> bool:
    if not (record := running(home, name)):
        return False
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(record.pid)
        process.terminate()
        if not wait_until(lambda: not record.is_alive, patience):
            process.kill()
            wait_until(lambda: not record.is_alive, patience)
    return True


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
