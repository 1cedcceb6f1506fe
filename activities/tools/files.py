"""Reading, searching and changing the files of a workspace, and of nothing else."""

import asyncio
import codecs
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from activities.sources.errors import FetchError
from activities.sources.formats import DOCUMENT_SUFFIXES
from activities.sources.reading import read_bytes
from activities.tools import images, outputs
from activities.tools.tool import MAX_RESULT, TextWithImage, Tool, ToolContext, ToolError
from activities.workspace.encodings import LARGEST_TEXT, TextFile, decode
from activities.workspace.git import GitError
from activities.workspace.searching import Match, expand_braces, search
from loopwright.domain.agents.briefings import MakerBriefing, VerifierBriefing
from loopwright.domain.proof.protection import patterns
from loopwright.domain.proof.rounds import EMPTY
from loopwright.domain.text.edits import Edit, occurrences, replacing
from loopwright.domain.text.strings import counted

NOT_WORTH_A_THREAD = 30_000  # bytes
FILES_SHOWN = 150  # in an agent's first message
MAX_LISTED = 500
MAX_MATCHES, MAX_CONTEXT = 200, 50  # lines
MATCH_WIDTH, BEFORE_A_MATCH = 300, 100  # characters
PAGE = MAX_RESULT - 1_000


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise ValueError(f"`{name}` is no encoding. Use a name such as cp1252, cp932 or gbk") from None
    return name and codecs.lookup(name).name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class ReadFile(Tool, frozen=True):
    """Read a text, PDF, Office or image file in the workspace. Encodings are detected."""

    name = "read_file"
    path: str
    start: int = Field(1, ge=1, description="A line.")
    lines: int = Field(2_000, ge=1)
    encoding: Encoding = ""

    async def use(self, context: ToolContext) -> str | TextWithImage:
        if output := await outputs.in_full(context, self.path):
            return await asyncio.to_thread(self._page, context, output)
        file = context.workspace.locate(self.path, writing=False)
        if self.path.lower().endswith(images.SUFFIXES):
            return await images.show(context.run, self.path, await asyncio.to_thread(_bytes, file))
        if self.path.lower().endswith(DOCUMENT_SUFFIXES):
            try:
                document = await read_bytes(self.path, await asyncio.to_thread(_bytes, file))
            except FetchError as error:
                raise ToolError(str(error)) from None
            return f"{self._page(context, document.text)}\n[Only the text. edit_file cannot change it.]"
        if file.is_file() and file.stat().st_size < NOT_WORTH_A_THREAD:
            return self._read(context, file)
        return await asyncio.to_thread(self._read, context, file)

    def _read(self, context: ToolContext, file: Path) -> str:
        found = _text(file, self.encoding)
        note = "" if found.encoding == "utf-8" else f"\n[Read as {found.encoding}, which edits keep.]"
        return self._page(context, found.text.replace("\r\n", "\n")) + note

    def _page(self, context: ToolContext, text: str) -> str:
        everything = context.run.masker.mask(text).removesuffix("\n").split("\n")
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

    @classmethod
    async def is_of_use(cls, context: ToolContext) -> bool:
        """Not to an agent with a shell, or one whose first message lists every file."""
        if (
            isinstance(context.briefing, MakerBriefing | VerifierBriefing)
            or context.briefing.snapshot == EMPTY
        ):
            return False
        files = await asyncio.to_thread(context.run.snapshots.files, context.briefing.snapshot)
        return len(files) > FILES_SHOWN

    async def use(self, context: ToolContext) -> str:
        wanted = patterns(expand_braces("*" if self.pattern in ("", ".", "./") else self.pattern))
        found = await asyncio.to_thread(lambda: list(wanted.match_files(context.workspace.files())))
        return _some(found[:MAX_LISTED], len(found), "files") or f"No file matches `{self.pattern}`."


class Grep(Tool, frozen=True):
    """Search files with a Perl-style regular expression."""

    name = "grep"
    pattern: str
    path: str = Field(".", description="Or a glob.")
    context: int = Field(0, ge=0)

    async def use(self, context: ToolContext) -> str:
        return await asyncio.to_thread(self._search, context)

    def _search(self, context: ToolContext) -> str:
        try:
            around = min(self.context, MAX_CONTEXT)
            matches, count = search(context.workspace, self.pattern, self.path or ".", MAX_MATCHES, around)
        except GitError as error:
            raise ToolError(str(error)) from None
        if around:  # the last line of a private key is too short to be recognised without the others
            masked = context.run.masker.mask("\n".join(match.line for match in matches)).split("\n")
            if len(masked) == len(matches):
                matches = [match._replace(line=line) for match, line in zip(matches, masked, strict=True)]
        lines = [
            ("-" if match.is_context else ":").join([match.path, str(match.number), _excerpt(match, context)])
            for match in matches
        ]
        found = _some(lines, count, "lines" if around else "matches")
        return found or f"No match for `{self.pattern}` in `{self.path}`."


class WriteFile(Tool, frozen=True):
    """Create or replace a file, with its folders."""

    name = "write_file"
    path: str
    content: str
    encoding: Encoding = ""

    async def use(self, context: ToolContext) -> str:
        return await asyncio.to_thread(self._write, context)

    def _write(self, context: ToolContext) -> str:
        file = context.workspace.locate(self.path, writing=True)
        before = _text(file, self.encoding) if file.exists() else TextFile("", self.encoding or "utf-8")
        content = context.run.masker.unmask(self.content, before.text)
        content = content.removeprefix("\ufeff") if before.bom else content
        _save(file, before, list(replacing(before.text, 0, len(before.text), content)))
        if context.workspace.would_leave_out(file):
            return (
                f"Wrote {self.path}. Git ignores it, so it is not part of the work unless `submit` keeps it."
            )
        return f"Wrote {self.path}."


class EditFile(Tool, frozen=True):
    """Replace exact text, which must occur once unless `every` is set."""

    name = "edit_file"
    repeatable = False
    path: str
    old: str = Field(min_length=1)
    new: str
    every: bool = False
    encoding: Encoding = ""

    async def use(self, context: ToolContext) -> str:
        return await asyncio.to_thread(self._edit, context)

    def _edit(self, context: ToolContext) -> str:
        file = context.workspace.locate(self.path, writing=True)
        before = _text(file, self.encoding)
        old, new = (context.run.masker.unmask(each, before.text) for each in (self.old, self.new))
        if not (found := occurrences(before.text, old)):
            raise ToolError(f"`old` is not in {self.path}. Read the file and copy the text exactly.")
        if len(found) > 1 and not self.every:
            raise ToolError(
                f"`old` occurs {len(found)} times in {self.path}. Include more of its surroundings."
            )
        _save(file, before, [edit for span in found for edit in replacing(before.text, *span, new)])
        return f"Made {counted(len(found), 'replacement')} in {self.path}."


def _bytes(file: Path) -> bytes:
    if not file.is_file():
        raise ToolError(f"{file.name} is {'not a regular file' if file.exists() else 'not there'}.")
    if file.stat().st_size > LARGEST_TEXT:
        raise ToolError(f"{file.name} is over {LARGEST_TEXT // 10**6} MB. Search it instead.")
    return file.read_bytes()


def _text(file: Path, encoding: str) -> TextFile:
    content = _bytes(file)
    found = decode(content)
    if encoding and not (found and found.bom):  # a byte-order mark leaves no doubt
        found = TextFile(content.decode(encoding, "replace"), encoding, body=content)
    if not found:
        raise ToolError(f"{file.name} is a binary file of {len(content):,} bytes.")
    return found


def _save(file: Path, before: TextFile, edits: list[Edit]) -> None:
    try:
        content = before.with_edits(edits)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"Nothing was written: {file.name} is read as {before.encoding}, which has no "
            f"{error.object[error.start]!r}. Write it as an escape, or give the right `encoding`."
        ) from None
    except UnicodeError as error:
        raise ToolError(f"Nothing was written: read as {before.encoding}, {error}. Use a command.") from None
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _excerpt(match: Match, context: ToolContext) -> str:
    """Masked before it is cut, or half of a secret would pass unrecognised."""
    line = context.run.masker.mask(match.line)
    if len(line) <= MATCH_WIDTH:
        return line
    start = max(min(len(context.run.masker.mask(match.before)) - BEFORE_A_MATCH, len(line) - MATCH_WIDTH), 0)
    end = start + MATCH_WIDTH
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _some(lines: list[str], count: int, what: str) -> str:
    rest = [f"[{count - len(lines)} more {what}. Narrow the search.]"] if count > len(lines) else []
    return "\n".join(lines + rest)
