"""`login`."""

import asyncio
import select
import sys
from pathlib import Path

from console.cli import terminal
from console.client import logins
from loopwright.files import read_text
from loopwright.settings import Settings

LARGEST_STATE = 20_000_000


def save(site: str, also: list[str], state: Path | None, as_json: bool) -> None:
    settings = Settings.load()
    if state == Path("-"):
        saved = logins.from_a_state(settings, site, also, sys.stdin.read(LARGEST_STATE), "The input")
    elif state:
        saved = logins.from_a_state(settings, site, also, read_text(state, LARGEST_STATE), str(state))
    else:
        saved = asyncio.run(logins.from_a_window(settings, site, also, _say_how, _has_pressed_enter))
    if as_json:
        terminal.data(saved)
        return
    terminal.say(f"Saved the sign-in for {saved.site}. Jobs that list this site in `sources` now use it.")
    terminal.say("If a run is waiting for it, `loopwright gates` shows the gate to approve.", "dim")


def show(as_json: bool) -> None:
    saved = logins.listed(Settings.load())
    if as_json:
        terminal.data(saved)
    elif not saved:
        terminal.say("No sign-in is saved. `loopwright login SITE` saves one.")
    else:
        rows = (
            (
                ", ".join([each.site, *each.also]),
                f"{each.saved.astimezone():%Y-%m-%d %H:%M}",
                f"{each.expires.astimezone():%Y-%m-%d %H:%M}" if each.expires else "when the site ends it",
            )
            for each in saved
        )
        terminal.out.print(terminal.table(["Site", "Saved", "Expires"], rows))


def remove(site: str, as_json: bool) -> None:
    removed = logins.remove(Settings.load(), site)
    if as_json:
        terminal.data(removed)
        return
    for each in removed:
        terminal.say(f"Removed the sign-in for {each.site}. The site itself has not been told to end it.")


def _say_how() -> None:
    how = "Sign in in the browser's window, and then close it"
    terminal.say(f"{how}{' or press Enter here' * sys.stdin.isatty()}.", console=terminal.err)


def _has_pressed_enter() -> bool:
    return sys.stdin.isatty() and bool(select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline())
