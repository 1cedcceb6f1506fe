"""The settings files in a sandbox's home: the person's mirrors and build options, without their logins.

They matter offline too, since Cargo, Maven and uv file their caches under the mirror that they came from.
"""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from platformdirs import user_config_path

from activities.workspace.sandbox.registries import GO, LOGIN_IN_URL, text_if_any

# Tests that make a commit need an author, and the person's own settings may hold a login.
GIT = "[user]\nname = Loopwright\nemail = loopwright@localhost\n"
GRADLE = 'if (System.getenv("LOOPWRIGHT_OFFLINE")) { gradle.startParameter.offline = true }\n'
CARGO_TABLES = ("source", "registries", "build", "target", "profile", "alias")
CARGO_LEFT_OUT = re.compile("token|credential|secret|target-dir|build-dir|wrapper")
MAVEN_PARTS = ("mirrors", "profiles", "activeProfiles", "pluginGroups")
YARN_MIRROR = re.compile(r'(?m)^(?:npmRegistryServer:|"?(?:@[\w.-]+:)?registry"?) .*\n?')
MIRROR_ON_DISK = re.compile(r'file://(/[^\s<"]+)|"(?:directory|local-registry)" = "(/[^"]+)"')


def write(home: Path) -> list[Path]:
    """Returns the mirrors on this machine's disk that the files name."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    uv = text_if_any(os.environ.get("UV_CONFIG_FILE") or config / "uv/uv.toml")
    go = text_if_any(user_config_path("go") / "env").splitlines(keepends=True)
    mirrors = {
        ".yarnrc": "".join(YARN_MIRROR.findall(text_if_any(Path.home() / ".yarnrc"))),
        ".yarnrc.yml": "".join(YARN_MIRROR.findall(text_if_any(Path.home() / ".yarnrc.yml"))),
        ".cargo/config.toml": _cargo(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")),
        ".m2/settings.xml": _maven(Path.home() / ".m2/settings.xml"),
        ".config/uv/uv.toml": uv or text_if_any("/etc/uv/uv.toml"),
        ".config/go/env": "".join(line for line in go if GO.match(line.partition("=")[0])),
    }
    others = {
        ".gitconfig": GIT,
        ".gradle/init.d/offline.gradle": GRADLE,
        ".tool-versions": text_if_any(Path.home() / ".tool-versions"),
    }
    for name, text in (mirrors | others).items():
        if text:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(LOGIN_IN_URL.sub("", text), encoding="utf-8")
    named = (url or path for text in mirrors.values() for url, path in MIRROR_ON_DISK.findall(text))
    return [Path(unquote(each).partition(",")[0]) for each in named]


def _cargo(folder: Path) -> str:
    def lines(table: Mapping[str, Any], *path: str) -> Iterator[str]:
        for name, value in table.items():
            if isinstance(value, dict):
                yield from lines(value, *path, name)
            elif not CARGO_LEFT_OUT.search(name):
                yield f"{'.'.join(map(json.dumps, (*path, name)))} = {json.dumps(value, default=str)}\n"

    with suppress(tomllib.TOMLDecodeError):
        written = tomllib.loads(text_if_any(folder / "config.toml") or text_if_any(folder / "config"))
        return "".join(lines({name: written[name] for name in CARGO_TABLES if name in written}))
    return ""


def _maven(file: Path) -> str:
    with suppress(OSError, ElementTree.ParseError):
        settings = ElementTree.parse(file).getroot()
        for element in settings.iter():
            element.tag, element.attrib = element.tag.rpartition("}")[2], {}
        settings[:] = [part for part in settings if part.tag in MAVEN_PARTS]
        for properties in settings.iterfind("profiles/profile/properties"):  # where passphrases are put
            properties.clear()
        return ElementTree.tostring(settings, encoding="unicode")
    return ""
