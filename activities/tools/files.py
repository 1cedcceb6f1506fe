"""Reading, searching and changing the files of a workspace, and of nothing else."""

import asyncio
import re
from pathlib import Path

from pydantic import Field

from activities.tools import images
from activities.tools.tool import MAX_RESULT, Bench, Sight, Tool, ToolError
from activities.workspace.git import GitError
from loopwright.domain.protection import patterns
from loopwright.domain.text import counted

MAX_FILE_BYTES = 20_000_000
NOT_WORTH_A_THREAD = 30_000  # bytes
MAX_LISTED = 500
MAX_MATCHES = 200
PAGE = MAX_RESULT - 1_000
BOM = "\ufeff"


class ReadFile(Tool, frozen=True):
    """Read a text file exactly as it is, without line numbers, or look at a PNG, JPEG, GIF or WebP image.

    A long file comes in parts.
    """

    name = "read_file"
    path: str = Field(description="Relative to the workspace.")
    start: int = Field(1, ge=1, description="The first line to read.")
    lines: int = Field(2_000, ge=1, description="The most lines to read.")

    async def use(self, bench: Bench) -> str | Sight:
        file = _locate(bench, self.path)
        if self.path.lower().endswith(images.SUFFIXES):
            return await images.show(bench.site, self.path, await asyncio.to_thread(_bytes, file))
        if file.is_file() and file.stat().st_size < NOT_WORTH_A_THREAD:
            return self._read(bench, file)
        return await asyncio.to_thread(self._read, bench, file)

    def _read(self, bench: Bench, file: Path) -> str:
        text = _text(file).replace("\r\n", "\n")
        everything = bench.site.masker.mask(text).removesuffix("\n").split("\n")
        if self.start > len(everything):
            raise ToolError(f"{self.path} has only {counted(len(everything), 'line')}.")
        shown = "\n".join(everything[self.start - 1 : self.start - 1 + self.lines])
        if len(shown) > PAGE:
            shown = shown[:PAGE].rpartition("\n")[0] or f"{shown[:PAGE]}[… the line goes on]"
        last = self.start + shown.count("\n")
        if self.start == 1 and last == len(everything):
            return shown or "[The file is empty.]"
        return f"{shown}\n[Lines {self.start} to {last} of {len(everything)}.]"


class ListFiles(Tool, frozen=True):
    """List the workspace's files, leaving out those that git ignores."""

    name = "list_files"
    pattern: str = Field("*", description="Gitignore-style, such as `src/` or `*.py`.")

    async def use(self, bench: Bench) -> str:
        wanted = patterns(["*" if self.pattern in ("", ".", "./") else self.pattern])
        found = await asyncio.to_thread(lambda: list(wanted.match_files(bench.workspace.files())))
        return _first(found, MAX_LISTED, "files") or f"No file matches `{self.pattern}`."


class Grep(Tool, frozen=True):
    """Search the workspace's text files with a Perl-style regular expression. Gives path:line:text."""

    name = "grep"
    pattern: str
    path: str = Field(".", description="A file, a folder, or a glob such as `*.py`.")

    async def use(self, bench: Bench) -> str:
        search = ("grep", "--untracked", "-n", "-I", "-P", "-m", str(MAX_MATCHES), "-e", self.pattern)
        try:
            found = await asyncio.to_thread(
                bench.workspace.git.run, *search, "--", self.path or ".", ok=(0, 1), seconds=30
            )
        except GitError as error:
            raise ToolError(str(error)) from None
        lines = found.decode(errors="replace").splitlines()
        # Masked before it is cut, or half of a secret would pass unrecognised.
        lines[:MAX_MATCHES] = [bench.site.masker.mask(line[:5_000])[:300] for line in lines[:MAX_MATCHES]]
        return _first(lines, MAX_MATCHES, "matches") or f"No match for `{self.pattern}` in `{self.path}`."


class WriteFile(Tool, frozen=True):
    """Create a file, or replace all of it. Missing folders are made."""

    name = "write_file"
    path: str
    content: str

    async def use(self, bench: Bench) -> str:
        await asyncio.to_thread(self._write, bench)
        return f"Wrote {self.path}."

    def _write(self, bench: Bench) -> None:
        file = _locate(bench, self.path, writing=True)
        before = _text(file) if file.exists() else ""
        if not _is_utf8(before):
            raise ToolError(f"{self.path} is not UTF-8, so rewriting it would corrupt it. Use edit_file.")
        content = _as_in(before, self.content, bench)
        _save(file, BOM + content.removeprefix(BOM) if before.startswith(BOM) else content)


class EditFile(Tool, frozen=True):
    """Replace exact text in a file. `old` must occur once, unless `every` is set."""

    name = "edit_file"
    repeatable = False
    path: str
    old: str = Field(min_length=1)
    new: str
    every: bool = False

    async def use(self, bench: Bench) -> str:
        return await asyncio.to_thread(self._edit, bench)

    def _edit(self, bench: Bench) -> str:
        file = _locate(bench, self.path, writing=True)
        before = _text(file)
        if not (self.new.isascii() or _is_utf8(before)):
            raise ToolError(f"{self.path} is not UTF-8, so only ASCII can be added. Else use a command.")
        # The model has read every line ending as \n, and a file may mix both kinds.
        lines = re.split(r"\r?\n", bench.site.masker.unmask(self.old, before))
        new = _as_in(before, self.new, bench)
        after, found = re.subn(
            r"\r?\n".join(map(re.escape, lines)), lambda old: _with_endings_of(old[0], new), before
        )
        if not found:
            raise ToolError(f"`old` is not in {self.path}. Read the file and copy the text exactly.")
        if found > 1 and not self.every:
            raise ToolError(f"`old` occurs {found} times in {self.path}. Include more of its surroundings.")
        _save(file, after)
        return f"Made {counted(found, 'replacement')} in {self.path}."


def _locate(bench: Bench, path: str, *, writing: bool = False) -> Path:
    workspace = bench.workspace
    file = (workspace.folder / path).resolve()
    installed = workspace.environment.readable() if workspace.environment and not writing else []
    if not any(file.is_relative_to(root) for root in (workspace.folder, *installed)):
        raise ToolError(f"{path} is outside the workspace. Use a path relative to it.")
    if writing and ".git" in (part.lower() for part in file.relative_to(workspace.folder).parts):
        raise ToolError("The engine keeps the history, so nothing may be written under .git.")
    return file


def _bytes(file: Path) -> bytes:
    if not file.is_file():
        raise ToolError(
            f"{file.name} is {'not a regular file' if file.exists() else 'not there'}. Try list_files."
        )
    if file.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{file.name} is over {MAX_FILE_BYTES // 10**6} MB. Search it instead.")
    return file.read_bytes()


def _text(file: Path) -> str:
    content = _bytes(file)
    if b"\0" in content[:8_000]:
        raise ToolError(f"{file.name} is a binary file of {len(content):,} bytes.")
    return content.decode(errors="surrogateescape")


def _as_in(original: str, text: str, bench: Bench) -> str:
    """The model's text, with the file's own secrets and line endings."""
    return _with_endings_of(original, bench.site.masker.unmask(text, original))


def _with_endings_of(original: str, text: str) -> str:
    has_only_crlf = "\n" in original and original.count("\r\n") == original.count("\n")
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if has_only_crlf else text


def _is_utf8(text: str) -> bool:
    return not re.search("[\udc80-\udcff]", text)  # what `_text` makes of any other byte


def _save(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode(errors="surrogateescape"))


def _first(lines: list[str], most: int, what: str) -> str:
    rest = [f"[{len(lines) - most} more {what}. Narrow the search.]"] if len(lines) > most else []
    return "\n".join(lines[:most] + rest)
