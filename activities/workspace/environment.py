"""Lends what `setup` produced in one folder to any number of workspaces, as a farm of symlinks.

The originals are read-only in the sandbox. Files that name their folder (script shebangs, editable
installs) are copied with the workspace's path in its place, so that a workspace runs its own code.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from urllib.parse import quote

from pydantic import BaseModel

from activities.workspace.sandbox.paths import outermost, real, remove, within
from activities.workspace.sandbox.toolchains import base_interpreter

# Small products, such as generated code, are copied whole: builds overwrite them, and node resolves
# a symlinked file's imports from where the original lies.
MOST_FILES_COPIED_WHOLE = 200
LARGEST_COPY = 2_000_000
# Tools write to these as they run, so each workspace starts its own.
CACHES = {"__pycache__", ".cache", ".vite", ".vite-temp", ".tmp", ".lock"}
# The first lines of an installed script, in either of the forms that pip and uv write.
SHEBANG = re.compile(
    rb"""\A#!(?:/bin/sh\n'''exec' ["']?)?(/.*/python[\d.]*)(?:["']? "\$0" "\$@"\n' ''')?\n"""
)
LONGEST_SHEBANG = 127


class Environment(BaseModel, frozen=True):
    origin: Path
    products: tuple[str, ...]
    copied: tuple[str, ...] = ()  # The files and symlinks of which each workspace gets its own.

    @classmethod
    def survey(cls, origin: Path, products: Sequence[str]) -> "Environment":
        paths = [Path(product) for product in products]
        if strays := [path for path in paths if path.is_absolute() or ".." in path.parts or not path.parts]:
            raise ValueError(f"{strays[0]} is not a path inside {origin}")
        paths = [path for path in outermost(paths) if _really_holds(origin, path)]
        roots = [real(origin) / path for path in paths]
        move = Move(origin, Path("/elsewhere"))

        def needs_copy(entry: Path, whole: bool) -> bool:
            if entry.is_symlink():  # One that leads to the project's code, as in an npm workspace.
                return whole or (within(real(entry), [real(origin)]) and not within(real(entry), roots))
            fits = entry.is_file() and entry.stat().st_size <= LARGEST_COPY
            return fits and (whole or move.affects(entry.read_bytes()))

        copied = []
        for path in paths:
            entries = list(_walk(origin / path))
            whole = len(entries) <= MOST_FILES_COPIED_WHOLE
            copied += [str(entry.relative_to(origin)) for entry in entries if needs_copy(entry, whole)]
        return cls(origin=origin, products=tuple(map(str, paths)), copied=tuple(copied))

    def lay(self, workspace: Path) -> None:
        """Replace whatever is at the products' paths. No command may be running in the workspace."""
        move = Move(self.origin, workspace)
        copied = set(self.copied)
        opened = {*self.products, *(str(parent) for path in copied for parent in PurePath(path).parents)}

        def place(path: str) -> None:
            source, target = self.origin / path, workspace / path
            if source.is_symlink():
                target.symlink_to(move.path(source.parent / source.readlink()))
            elif path in copied:
                target.write_bytes(move.content(source.read_bytes()))
                target.chmod(source.stat().st_mode & 0o777)
            elif path in opened and source.is_dir():
                target.mkdir()
                for child in _children(source):
                    place(f"{path}/{child.name}")
            else:
                target.symlink_to(source)

        for product in self.products:
            _clear(workspace, product)
            if os.path.lexists(self.origin / product):
                place(product)

    def readable(self) -> list[Path]:
        """A product that is a symlink is left out: `setup` could have aimed it anywhere."""
        originals = [self.origin / path for path in self.products if not (self.origin / path).is_symlink()]
        return [*originals, *(part for path in originals for part in base_interpreter(path))]

    def bin_folders(self, workspace: Path) -> list[str]:
        return [
            str(workspace / product / folder)
            for product in sorted(self.products, key=lambda product: product.count("/"))
            for mark, folder in (("pyvenv.cfg", "bin"), ("conda-meta", "bin"), (".bin", ".bin"))
            if (self.origin / product / mark).exists()
        ]


class Move:
    """Rewrites mentions of one folder as mentions of another."""

    def __init__(self, old: Path, new: Path) -> None:
        self._names = {
            spelling: replacement
            for name in (old, real(old))
            for spelling, replacement in zip(_spellings(name), _spellings(new), strict=True)
        }
        any_name = b"|".join(map(re.escape, sorted(self._names, key=len, reverse=True)))
        # Whole names only: /srv/app is not mentioned by /srv/app2 or /old/srv/app.
        self._mention = re.compile(rb"(?<![\w.-])(?:%b)(?![\w.\x80-\xff-])" % any_name)

    def affects(self, content: bytes) -> bool:
        return b"\0" not in content and any(name in content for name in self._names)

    def path(self, path: Path) -> str:
        return os.fsdecode(self.content(os.fsencode(os.path.normpath(path))))

    def content(self, content: bytes) -> bytes:
        if not self.affects(content):
            return content
        moved = self._mention.sub(lambda mention: self._names[mention[0]], content)
        return SHEBANG.sub(lambda header: _shebang(header[1]), moved)


def _spellings(folder: Path) -> list[bytes]:
    """As a URL, inside JSON, and plain. Where two coincide, the later one wins."""
    return [
        os.fsencode(name) for name in (f"file://{quote(str(folder))}", json.dumps(str(folder))[1:-1], folder)
    ]


def _shebang(python: bytes) -> bytes:
    if b" " not in python and len(python) < LONGEST_SHEBANG - 2:
        return b"#!%b\n" % python
    # The kernel cannot take this path. These lines are a command to sh and a string to Python.
    return b"#!/bin/sh\n'''exec' %b \"$0\" \"$@\"\n' '''\n" % os.fsencode(shlex.quote(os.fsdecode(python)))


def _really_holds(origin: Path, path: Path) -> bool:
    return os.path.lexists(origin / path) and real(origin / path.parent) == real(origin) / path.parent


def _children(folder: Path) -> list[Path]:
    return [child for child in folder.iterdir() if child.name not in CACHES]


def _walk(path: Path) -> Iterator[Path]:
    if path.is_symlink() or not path.is_dir():
        yield path
    else:
        for child in _children(path):
            yield from _walk(child)


def _clear(workspace: Path, product: str) -> None:
    """Leave nothing at that path, and only real folders above it."""
    for parent in reversed(PurePath(product).parents[:-1]):
        folder = workspace / parent
        if folder.is_symlink() or not folder.is_dir():
            remove(folder)
            folder.mkdir()
    remove(workspace / product)
