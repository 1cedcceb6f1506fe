"""Running git."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from loopwright import environment

TIMEOUT_SECONDS = 900
# Otherwise glibc returns zlib's buffers to the kernel after each object, which is most of a small one's cost.
KEEPING_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**26), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
NOBODY = {  # the identity for commits that are not a person's
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Loopwright"), ("EMAIL", "loopwright@localhost"))
}


class GitError(Exception):
    pass


@dataclass(frozen=True)
class Git:
    """Git in `folder`, with no key and no GIT_* variable other than `env`, and running no hook."""

    folder: Path
    env: Mapping[str, str | Path] = field(default_factory=dict)
    config: Mapping[str, str | Path] = field(default_factory=dict)
    descriptors: tuple[int, ...] = ()  # open files that it inherits

    def using(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **env})

    def also_reading(self, objects: Path) -> "Git":
        """Finds the objects in that folder too."""
        return self.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=json.dumps(str(objects), ensure_ascii=False))

    def run(
        self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,), seconds: float = TIMEOUT_SECONDS
    ) -> bytes:
        config = {
            "core.hooksPath": os.devnull,
            "core.fsmonitor": "false",
            "core.quotePath": "false",
            **self.config,
        }
        settings = [word for name, value in config.items() for word in ("-c", f"{name}={value}")]
        env = environment.public() | KEEPING_MEMORY
        env |= {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C.UTF-8"} | {k: str(v) for k, v in self.env.items()}
        try:
            done = subprocess.run(
                ["git", *settings, *args],
                cwd=self.folder,
                env=env,
                input=stdin,
                capture_output=True,
                timeout=seconds,
                pass_fds=self.descriptors,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {args[0]} took more than {seconds:g} seconds") from None
        if done.returncode not in ok:
            raise GitError(done.stderr.decode(errors="replace").strip() or f"git {args[0]} failed")
        return done.stdout

    def text(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def paths(self, *args: str, ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given -z."""
        return os.fsdecode(self.run(*args, ok=ok)).split("\0")[:-1]

    def tree(self, *args: str) -> dict[str, str]:
        """By path: the mode, type and object of each entry that `ls-tree` lists, at any depth."""
        lines = self.paths("--literal-pathspecs", "ls-tree", "-r", "-z", *args)
        return {path: entry for entry, _, path in (line.partition("\t") for line in lines)}

    def feed(self, lines: Iterable[str], *args: str) -> None:
        """Run a command that reads NUL-terminated lines, if there are any."""
        if stdin := b"".join(os.fsencode(line) + b"\0" for line in lines):
            self.run(*args, stdin=stdin)
