"""Where a model's provider is, and the key that it takes."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from activities.models.types import Unavailable
from loopwright.clouds import CLOUDS, Cloud
from loopwright.domain.core.errors import suggest
from loopwright.programs import PROGRAMS
from loopwright.settings import Provider, Settings

VENDOR_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}


@dataclass(frozen=True)
class Endpoint:
    name: str
    api: str
    url: str  # or a program's path
    key_variable: str | None
    key: str | None = field(repr=False)
    provider: Provider = field(hash=False, repr=False)
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # that its cloud or program reads
    tokens: tuple[str, ...] = field(default=(), repr=False, compare=False)  # its chain's latest secrets

    @property
    def cloud(self) -> Cloud | None:
        return CLOUDS.get(self.provider.cloud or "")

    @property
    def host(self) -> str:
        """Safe to show, which the whole URL may not be."""
        return urlsplit(self.url).netloc.rpartition("@")[2]


class Providers:
    """The providers and their keys, as they stood when this was made."""

    def __init__(self, settings: Settings) -> None:
        self._settings_file = settings.home / "settings.toml"
        self._keys_file = settings.home / ".env"
        self._known: Mapping[str, Provider] = settings.all_providers()
        self._variables = settings.variables()
        self._endpoints: dict[str, Endpoint] = {}

    def __getitem__(self, name: str) -> Provider:
        if name not in self._known:
            raise Unavailable(
                f"There is no provider `{name}` ({suggest(name, self._known)}). "
                f"To add it, write [providers.{name}] in {self._settings_file}."
            )
        return self._known[name]

    def key(self, name: str) -> str | None:
        return self._variables.get(self[name].key_variable or "", "").strip() or None

    def endpoint(self, name: str) -> Endpoint:
        if name not in self._endpoints or self[name].is_program:  # a program may move
            self._endpoints[name] = self._find_endpoint(name)
        return self._endpoints[name]

    def _find_endpoint(self, name: str) -> Endpoint:
        provider, key = self[name], self.key(name)
        variable = provider.key_variable
        if provider.api_key_env and not key:
            raise Unavailable(
                f"Provider `{name}` has no key. Set {variable} in the environment or in {self._keys_file}."
            )
        if key and not (key.isascii() and key.isprintable()):
            raise Unavailable(f"{variable} holds a character that no key has. Copy the key again.")
        if facts := PROGRAMS.get(provider.api):
            passed_on = facts.environment() | ({variable: key} if variable and key else {})
            program = self._program(name, provider.program or facts.command)
            return Endpoint(name, provider.api, program, variable, key, provider, tuple(passed_on.items()))
        if not provider.cloud:
            url_variable = f"{name.upper()}_BASE_URL" if name in VENDOR_URLS else None
            url = self._checked_url(name, provider.base_url or VENDOR_URLS.get(name, ""), url_variable)
            return Endpoint(name, provider.api, url, variable, key, provider)

        cloud = CLOUDS[provider.cloud]
        if cloud.region_variables and not provider.region:
            raise Unavailable(self._lacks(name, "a region", "region", cloud.region_variables[0]))
        # Bedrock's stream is decoded by AWS's library, even with a key.
        if (not key or provider.cloud == "bedrock") and not _is_installed(cloud.chain.module):
            raise Unavailable(
                f"Provider `{name}` needs a library that is not installed. Install Loopwright again with its "
                f"`{cloud.chain.extra}` extra, as in `uv tool install '.[{cloud.chain.extra}]'`."
            )
        url = self._checked_url(name, provider.base_url or _regional_url(provider), cloud.url_variable)
        variables = tuple(sorted(cloud.variables_in(self._variables).items()))
        return Endpoint(name, provider.api, _api_root(provider, url), variable, key, provider, variables)

    def _program(self, name: str, command: str) -> str:
        if found := shutil.which(Path(command).expanduser()):
            return str(Path(found).absolute())
        raise Unavailable(
            f"There is no `{command}` on PATH. Install {PROGRAMS[name].title}, or set program to its path "
            f"under [providers.{name}] in {self._settings_file}."
        )

    def _checked_url(self, name: str, url: str, variable: str | None) -> str:
        if not _is_http(url):
            raise Unavailable(self._lacks(name, "an http:// or https:// address", "base_url", variable))
        return url

    def _lacks(self, name: str, what: str, setting: str, variable: str | None) -> str:
        where = f"under [providers.{name}] in {self._settings_file}{f', or {variable}' if variable else ''}"
        return f"Provider `{name}` needs {what}. Set {setting} {where}."


def _regional_url(provider: Provider) -> str:
    match provider.cloud, provider.region:
        case "bedrock", region:
            return f"https://bedrock-runtime.{region}.amazonaws.com"
        case "bedrock-mantle", region:
            return f"https://bedrock-mantle.{region}.api.aws/anthropic"
        case "vertex", "global":
            return "https://aiplatform.googleapis.com/v1"
        case "vertex", "us" | "eu" as area:
            return f"https://aiplatform.{area}.rep.googleapis.com/v1"
        case "vertex", region:
            return f"https://{region}-aiplatform.googleapis.com/v1"
    return ""


def _api_root(provider: Provider, url: str) -> str:
    """Azure's portal shows a resource's address in several forms, with and without a path."""
    if provider.cloud not in ("azure", "foundry"):
        return url
    root, parts = "/openai/v1" if provider.cloud == "azure" else "/anthropic", urlsplit(url)
    above = re.sub(r"/(openai|anthropic|api/projects)(/.*)?$", "", parts.path).rstrip("/")
    return parts._replace(path=above + root, query="").geturl()


def _is_installed(module: str) -> bool:
    try:
        return bool(find_spec(module))
    except ModuleNotFoundError:  # nor is the package above it
        return False


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
