"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg

_INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
PROGRAMS = _INITDB and Path(_INITDB).resolve().parent
USER = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
PORTS = range(20_000, 30_000)  # below those that the kernel hands out, so that a restart finds its port free


class Postgres:
    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="loopwright-postgres-"))
        if USER:
            shutil.chown(self.folder, USER)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=loopwright", "--encoding=UTF8")
        for self.port in random.SystemRandom().sample(PORTS, 5):
            if self.start(check=False):
                return self
        raise AssertionError((self.folder / "log").read_text())

    def __exit__(self, *_):
        self.stop(check=False)
        shutil.rmtree(self.folder)

    def start(self, check=True):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        return self._run("pg_ctl", "start", "--log", self.folder / "log", "-o", options, check=check)

    def stop(self, check=True):
        """As a crash does: clients are cut off, and the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--mode=immediate", check=check)

    def new_database(self):
        """Returns its URL."""
        name, server = f"test_{uuid4().hex}", f"postgresql://loopwright@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments, check=True):
        done = subprocess.run(
            [PROGRAMS / program, *arguments, "-D", self.folder / "data"],
            user=USER,
            cwd=self.folder,
            env={"LC_ALL": "C"},
            capture_output=True,
            text=True,
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return not done.returncode
