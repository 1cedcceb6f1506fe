"""The window in which a person signs in. It is an ordinary browser, with a new profile and no agent."""

import asyncio
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from activities.logins.browser_state import context_with, storage_of
from activities.sources.headless_browser import driver, find_chromium
from loopwright import environment
from loopwright.domain.core.errors import BadInput
from loopwright.domain.logins.login import BrowserState, Storage
from loopwright.domain.logins.sites import is_sign_in

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext

DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY")
SCREEN = (*DISPLAYS, "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "DBUS_SESSION_BUS_ADDRESS")
PROXIES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
OR_A_FILE = "Or give a saved browser state with --state FILE."
PASSWORD_FIELD = "[type=password]:visible"
SECONDS_BETWEEN_LOOKS = 0.3


async def sign_in(
    url: str, browser: Path | None, on_opening: Callable[[], None], is_done: Callable[[], bool]
) -> BrowserState:
    """What the browser holds once the person has closed the window, or `is_done`."""
    if not find_spec("playwright"):
        raise BadInput(f"The window needs Loopwright's `browser` extra. Install it. {OR_A_FILE}")
    if not (program := find_chromium(browser)):
        raise BadInput(f"The window needs Chromium. Install it, or name it in web.browser. {OR_A_FILE}")
    if sys.platform == "linux" and not any(map(os.environ.get, DISPLAYS)):
        raise BadInput(f"There is no screen here to show a window on. Use `ssh -X`. {OR_A_FILE}")
    from playwright.async_api import Error

    passed = {name: value for name, value in os.environ.items() if name in SCREEN or name.lower() in PROXIES}
    try:
        async with (
            driver() as playwright,
            await playwright.chromium.launch(
                executable_path=program,
                headless=False,
                chromium_sandbox=os.geteuid() != 0,
                env={**environment.public(), **passed},
            ) as chromium,
        ):
            context = await context_with(chromium, BrowserState(), no_viewport=True)
            await (await context.new_page()).goto(url, wait_until="commit")
            on_opening()
            return await _once_signed_in(context, is_done)
    except Error as error:
        reason = error.message.partition("\n")[0]
        raise BadInput(f"Nothing was saved, since the browser failed ({reason}). {OR_A_FILE}") from None


async def _once_signed_in(context: "BrowserContext", is_done: Callable[[], bool]) -> BrowserState:
    from playwright.async_api import Error

    # Read all along, since sessionStorage goes with its tab, and everything goes if the person quits.
    cookies: Sequence[object] = []
    origins: dict[str, Storage] = {}
    is_still_asked = is_last_look = False
    while context.pages and not is_last_look:
        is_last_look = is_done()
        for page in context.pages:
            if storage := await storage_of(page):
                origins[storage.origin] = storage
        with suppress(Error, IndexError):  # closed meanwhile
            cookies, page = await context.cookies(), context.pages[-1]
            is_still_asked = is_sign_in(page.url) and await page.locator(PASSWORD_FIELD).count() > 0
        await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
    if is_still_asked:
        raise BadInput("The window was still asking for a password, so nothing was saved.")
    with suppress(Error):
        last = await context.storage_state(indexed_db=True)
        cookies = last["cookies"]
        for storage in map(Storage.model_validate, last["origins"]):
            session = origins.get(storage.origin, storage).session
            origins[storage.origin] = storage.model_copy(update={"session": session})
    return BrowserState.model_validate({"cookies": cookies, "origins": list(origins.values())})
