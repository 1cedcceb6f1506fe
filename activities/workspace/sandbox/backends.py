"""Each backend turns a view into the start of a command line."""

import json
import shutil
from pathlib import Path

from activities.workspace.sandbox.process import script
from activities.workspace.sandbox.view import View


def bubblewrap(view: View, scratch: Path) -> list[str]:
    words: list[str | Path] = [shutil.which("bwrap") or "bwrap"]
    words += ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev"]
    words += ["--bind", scratch / "tmp", "/tmp", "--bind", scratch / "tmp", "/dev/shm"]
    mounts = dict.fromkeys(view.readable, "--ro-bind-try") | dict.fromkeys(view.writable, "--bind")
    for path in sorted(mounts):
        words += [mounts[path], path, path]
    for link in view.links:
        words += ["--symlink", link.readlink(), link]
    return [*map(str, words), "--remount-ro", "/dev", "--remount-ro", "/", "--"]


def nono(view: View, scratch: Path) -> list[str]:
    rules = {"readable": view.readable, "writable": view.writable, "ports": []}
    return [*script("confine.py"), json.dumps(rules, default=str)]


def off(view: View, scratch: Path) -> list[str]:
    return []


BACKENDS = {"bubblewrap": bubblewrap, "nono": nono, "off": off}
