"""The operator's package indexes and certificates, for commands that have the network. Not the logins."""

import configparser
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

TOOL = re.compile(r"(pip|uv|npm_config|yarn|corepack)_", re.IGNORECASE)
WANTED = re.compile(
    r"index|registry|mirror|timeout|retries|trusted.host|strict.ssl|native.tls", re.IGNORECASE
)
NAMES_FILES = re.compile(r"index|cert|cafile|ca_bundle|cainfo|find.links|constraint", re.IGNORECASE)
SECRET = re.compile(r"auth|token|password|username|key|client.cert|certfile", re.IGNORECASE)
LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
CERTIFICATES = (
    "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO"
)
# An index on disk holds only pages of links, which lead to one of these folders.
BESIDE_AN_INDEX = ("packages", "files")

# uv would otherwise reinstall the project before each run, and fail for want of its build tools.
OFFLINE = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1", "NPM_CONFIG_UPDATE_NOTIFIER": "false"}


def configure(scratch: Path) -> tuple[dict[str, str], list[Path]]:
    """The variables to set, and the files that they name. Configuration files are copied into `scratch`."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    variables = _wanted(
        dict(_pip(config))
        | {
            name: value
            for name, value in os.environ.items()
            if TOOL.match(name) or name in CERTIFICATES.split()
        }
    )

    # These stay files, because variables would override the project's own configuration.
    npm = _wanted(dict(_npm()))
    (scratch / "npmrc").write_text("".join(f"{name}={value}\n" for name, value in npm.items()))
    uv = _text(os.environ.get("UV_CONFIG_FILE") or config / "uv/uv.toml") or _text("/etc/uv/uv.toml")
    (scratch / "config/uv").mkdir(parents=True)
    (scratch / "config/uv/uv.toml").write_text(LOGIN_IN_URL.sub("", uv))

    values = [value for name, value in (variables | npm).items() if NAMES_FILES.search(name)]
    words = [word for value in values for word in (value, *value.split())]
    files = [
        Path(unquote(word.removeprefix("file://"))) for word in words if word.startswith(("/", "file:///"))
    ]
    files += [index.with_name(name) for index in files if index.name == "simple" for name in BESIDE_AN_INDEX]
    return variables | {
        "NPM_CONFIG_USERCONFIG": str(scratch / "npmrc"),
        "XDG_CONFIG_HOME": str(scratch / "config"),
        "UV_LINK_MODE": "copy",  # A hard link would let a write to the cache alter what was installed.
        "UV_COMPILE_BYTECODE": "1",  # Later commands find the packages read-only.
    }, files


def _wanted(options: dict[str, str]) -> dict[str, str]:
    return {
        name: LOGIN_IN_URL.sub("", value)
        for name, value in options.items()
        if (WANTED.search(name) or NAMES_FILES.search(name)) and not SECRET.search(name)
    }


def _pip(config: Path) -> Iterator[tuple[str, str]]:
    users = (Path.home() / ".pip", Path.home() / "Library/Application Support/pip", config / "pip")
    files = [Path(folder, "pip.conf") for folder in ("/etc/xdg/pip", "/etc", *users)]
    parser = configparser.RawConfigParser(strict=False)
    for file in (*files, Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))):
        with suppress(configparser.Error):
            parser.read_string(_text(file))
    for section in filter(parser.has_section, ("global", "install")):
        for name, value in parser.items(section):
            yield f"PIP_{name.upper().replace('-', '_')}", " ".join(value.split())


def _npm() -> Iterator[tuple[str, str]]:
    user = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc")
    for file in (Path("/etc/npmrc"), user):
        yield from re.findall(r"^([\w@][^=\s]*) *= *(.*?)\s*$", _text(file), re.MULTILINE)


def _text(file: Path | str) -> str:
    try:
        return Path(file).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
