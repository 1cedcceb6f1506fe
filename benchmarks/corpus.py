"""Realistic inputs, made of the source of Python's standard library and of the installed packages."""

import sysconfig
from collections.abc import Iterator
from functools import cache
from itertools import count, islice
from pathlib import Path

from loopwright.domain.secrets.masking import Masker
from loopwright.secret_tokens import find_tokens
from tests.support.repos import BROKEN, repository


@cache
def _source() -> str:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(file.read_text("ascii", errors="ignore") for file in files)


def pieces(size: int, seed: int = 0) -> Iterator[str]:
    """Each seed cuts in other places, so that no repeat finds its text in a cache.

    A piece that looks as if it held a secret is left out, so that every contender must return the same.
    """
    source, masker = _source(), Masker((), salt="", find_tokens=find_tokens)
    for start in count(seed * 100_003, size):
        place = start % (len(source) - size)
        piece = source[place : place + size].strip()
        if masker.mask(piece) == piece:
            yield piece


def real_tree(folder: Path, files: int) -> Path:
    """Every seventh module of the installed packages, again and again, each copy unlike the others."""
    packages = Path(sysconfig.get_path("purelib"))
    modules = sorted(packages.rglob("*.py"))[::7]
    for number, module in islice(((n, each) for n in count() for each in modules), files):
        copied = folder / f"copy{number}" / module.relative_to(packages)
        copied.parent.mkdir(parents=True, exist_ok=True)
        copied.write_bytes(module.read_bytes() + f"# Copy {number}\n".encode())
    return repository(folder, {"calc.py": BROKEN})
