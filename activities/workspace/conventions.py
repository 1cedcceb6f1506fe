"""A project's AGENTS.md and CLAUDE.md files, and what they import, read from a snapshot."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from activities.workspace.encodings import decode
from activities.workspace.snapshots import Snapshots
from loopwright.domain.proof.rounds import Snapshot

NAMES = ("AGENTS.md", "CLAUDE.md")
OTHER_PEOPLES = {"node_modules", "site-packages", "vendor", "third_party", "third-party"}
LINK = "120000"
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_IMPORT = re.compile(r"(?<![^\s(*])@([^\s()*]*[^\s()*.,;:!?])")


@dataclass
class Convention:
    path: str
    text: str
    folders: set[str] = field(default_factory=set)  # where it applies, as `a/b/`; the top folder is ""

    def depth_at(self, path: str) -> int | None:
        """How deep its nearest folder above `path` lies. None if it does not apply there."""
        return max((each.count("/") for each in folders_above(path) & self.folders), default=None)


def folders_above(path: str) -> set[str]:
    """Itself too, in case it is a folder."""
    names = path.removeprefix("./").strip("/").split("/")
    return {"", *accumulate(f"{name}/" for name in names)}


def read_conventions(snapshots: Snapshots, snapshot: Snapshot) -> list[Convention]:
    """From the top folder down. A text comes once, however many files hold it, link to it or import it."""
    files = snapshots.files(snapshot)
    starts = sorted(filter(_is_a_guide, files), key=lambda path: (_folder_of(path).count("/"), path))
    texts, leads_to = _read(snapshots, files, starts)
    found: dict[str, Convention] = {}
    for start in starts:
        folder = _folder_of(start)
        for path in _reached(start, leads_to):
            if text := texts.get(path):
                convention = found.setdefault(text, Convention(path, text))
                if convention.depth_at(folder) is None:
                    convention.folders.add(folder)
    return list(found.values())


def _is_a_guide(path: str) -> bool:
    *folders, name = path.split("/")
    return name in NAMES and OTHER_PEOPLES.isdisjoint(folders)


def _folder_of(path: str) -> str:
    return re.sub(r"(?<![^/])(\.claude/)?[^/]+$", "", path)


def _read(
    snapshots: Snapshots, files: Mapping[str, str], paths: list[str]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The text of these files and of all that they lead to. Nothing outside the snapshot can be reached."""
    texts: dict[str, str] = {}
    leads_to: dict[str, list[str]] = {}
    while paths:
        contents = snapshots.contents([files[path].split()[2] for path in paths])
        for path, content in zip(paths, contents, strict=True):
            if files[path].startswith(LINK):
                targets = [os.fsdecode(content)]
            else:
                text = file.text.replace("\r\n", "\n").strip() if (file := decode(content)) else ""
                targets = _IMPORT.findall(_CODE.sub(" ", text)) if _can_import(path) else []
                texts[path] = text if _IMPORT.sub("", text).strip() else ""
            places = (posixpath.normpath(posixpath.join(posixpath.dirname(path), each)) for each in targets)
            leads_to[path] = [place for place in places if place in files]
        paths = list({place for path in paths for place in leads_to[path]} - leads_to.keys())
    return texts, leads_to


def _can_import(path: str) -> bool:
    """In an imported package.json or source file, @ means something else."""
    return posixpath.splitext(path)[1].lower() in ("", ".md", ".mdc", ".txt")


def _reached(start: str, leads_to: dict[str, list[str]]) -> Iterator[str]:
    seen, queue = {start}, [start]
    for path in queue:
        yield path
        new = dict.fromkeys(place for place in leads_to[path] if place not in seen)
        seen.update(new)
        queue.extend(new)
