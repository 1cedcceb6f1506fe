"""Saving, listing and removing sign-ins."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from activities.logins import window
from activities.logins.saved import SavedLogins
from loopwright.domain.core.errors import BadInput
from loopwright.domain.logins.login import BrowserState, Login
from loopwright.domain.logins.sites import is_listed, site_of, typed_url
from loopwright.domain.logins.states import read_state
from loopwright.settings import Settings


class Summary(BaseModel, frozen=True):
    """All that is ever shown of a sign-in."""

    site: str
    also: list[str]
    saved: datetime
    expires: datetime | None  # of its last cookie; the site may end it sooner

    @classmethod
    def of(cls, login: Login) -> "Summary":
        return cls(site=login.site, also=login.also, saved=login.saved, expires=login.expires)


async def from_a_window(
    settings: Settings,
    site: str,
    also: Sequence[str],
    on_opening: Callable[[], None],
    is_done: Callable[[], bool],
) -> Summary:
    url, others = typed_url(site), _sites(also)
    state = await window.sign_in(url, settings.web.browser, on_opening, is_done)
    return _save(settings, state, site_of(url), others)


def from_a_state(settings: Settings, site: str, also: Sequence[str], text: str, name: str) -> Summary:
    return _save(settings, read_state(text, name), site_of(typed_url(site)), _sites(also))


def listed(settings: Settings) -> list[Summary]:
    return [Summary.of(login) for login in SavedLogins(settings).all()]


def remove(settings: Settings, site: str) -> list[Summary]:
    wanted, every = site_of(typed_url(site)), listed(settings)
    if not (removed := [each for each in every if is_listed(each.site, [wanted])]):
        saved = ", ".join(each.site for each in every) or "none"
        raise BadInput(f"No sign-in is saved for {wanted} (saved: {saved}).")
    for each in removed:
        SavedLogins(settings).remove(each.site)
    return removed


def _sites(typed: Sequence[str]) -> list[str]:
    return [site_of(typed_url(each)) for each in typed]


def _save(settings: Settings, state: BrowserState, site: str, also: list[str]) -> Summary:
    login = Login.out_of(state, site, also, datetime.now(UTC))
    if not (login.cookies or login.origins):
        raise BadInput(f"The browser's state has no cookie or stored value for {site}, so nothing was saved.")
    saved = SavedLogins(settings)
    saved.save(login)
    for older in saved.all():  # of the same site under another spelling, such as with www
        if older.site != site and is_listed(older.site, [site]):
            saved.remove(older.site)
    return Summary.of(login)
