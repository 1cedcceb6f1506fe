"""From a repository's address to its forge's adapter."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from ssl import SSLContext

import httpx2
from temporalio import activity

from activities.forges.api import Api, ForgeError, Unavailable
from activities.forges.forge import Forge
from activities.forges.gitea import Gitea
from activities.forges.gitlab import GitLab
from activities.forges.logins import Login, find_login
from activities.runtime.failures import Expected
from activities.workspace.git import Git
from loopwright.domain.forges.addresses import Remote, remote_at
from loopwright.forges import ForgeKind, Site
from loopwright.settings import Settings

SECONDS = 60
MOST_ATTEMPTS = 6  # at a forge that is down, before the person is told
# Each is an address that only one kind has. It may ask for a login, which tells as much.
GIVEAWAYS: dict[ForgeKind, str] = {
    "gitea": "/api/v1/version",
    "github": "/api/v3/meta",
    "gitlab": "/api/v4/version",
}

_recognised: dict[str, Site] = {}


@asynccontextmanager
async def connect(settings: Settings, url: str, folder: Path | None = None) -> AsyncIterator[Forge]:
    """`url` is a git URL. `folder` is a checkout of it, whose git may have a login of its own."""
    remote = remote_at(url)
    assert remote, "jobs and remotes are validated"
    async with await _client() as client:
        site = settings.forge_for(remote) or await _recognise(client, remote)
        repository = site.repository(url)
        login = await _login(settings, site, f"{site.url}/{repository}.git", folder)
        yield _adapter(site.kind)(_api(client, site, login), site, repository)


async def try_login(
    settings: Settings, site: Site, url: str | None = None, folder: Path | None = None
) -> str:
    """Says whose login it is. `url` and `folder` are as for `connect`."""
    address = f"{site.url}/{site.repository(url)}.git" if url else site.url
    if not (login := await _login(settings, site, address, folder)):
        raise ForgeError(_advice(site, None))
    async with await _client() as client:
        try:
            account = await _api(client, site, login).get("/user")
        except ForgeError as error:
            if error.status != 403:  # a run does not need the right to read its own account
                raise
            return f"it knows {login.source}, which may not read its own account"
    return f"signed in as {account.get('login') or account.get('username')}, with {login.source}"


@contextmanager
def waiting_out_trouble() -> Iterator[None]:
    """Has Temporal try the activity again: after any rate limit, and a few times while the forge is down."""
    try:
        yield
    except Unavailable as error:
        if not activity.in_activity() or (not error.seconds and activity.info().attempt >= MOST_ATTEMPTS):
            raise
        wait = timedelta(seconds=error.seconds) if error.seconds else None
        raise Expected(str(error), next_retry_delay=wait) from None


async def _client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(verify=await asyncio.to_thread(_trust), timeout=SECONDS)


async def _login(settings: Settings, site: Site, address: str, folder: Path | None) -> Login | None:
    git = Git(folder if folder and folder.is_dir() else settings.home)
    return await asyncio.to_thread(find_login, settings, site, git, address)


def _api(client: httpx2.AsyncClient, site: Site, login: Login | None) -> Api:
    secret = login.secret if login else ""
    return Api(client, site.api, _authorization(site, login), secret, _advice(site, login))


def _adapter(kind: ForgeKind) -> type[Forge]:
    if kind == "github":
        from activities.forges.github import GitHub

        return GitHub
    return GitLab if kind == "gitlab" else Gitea


async def _recognise(client: httpx2.AsyncClient, remote: Remote) -> Site:
    """Asks without a login."""
    for kind, path in () if remote.origin in _recognised else GIVEAWAYS.items():
        try:
            await Api(client, remote.origin).get(path)
        except ForgeError as error:
            if isinstance(error, Unavailable):
                raise
            if error.status not in (401, 403):
                continue
        _recognised[remote.origin] = Site(url=remote.origin, kind=kind)
        break
    if remote.origin not in _recognised:
        raise ForgeError(
            f"{remote.origin} does not answer as GitHub, Gitea, Forgejo or GitLab would. "
            "If it is one of them, give its `url` and `kind` under [forges.NAME] in the settings."
        )
    return _recognised[remote.origin]


def _authorization(site: Site, login: Login | None) -> str:
    if login and login.user and site.kind in ("gitea", "forgejo"):  # it may be a password
        return f"Basic {b64encode(f'{login.user}:{login.secret}'.encode()).decode()}"
    if login and not (login.secret.isascii() and login.secret.isprintable()):
        raise ForgeError(f"For {site.url}, {login.source} holds characters that no token has.")
    return f"Bearer {login.secret}" if login else ""


def _advice(site: Site, login: Login | None) -> str:
    if login:
        return f"It was asked with {login.source}, which may have expired or may lack the right."
    if site.token:
        return "The variable that its `token` names in the settings is not set."
    sign_in = "Run `gh auth login`" if site.kind == "github" else "Let git store a token for it"
    return f"No login was found. {sign_in}, or give a `token` under [forges.NAME] in the settings."


@cache
def _trust() -> SSLContext:
    return httpx2.create_ssl_context()
