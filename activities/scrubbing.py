"""Secrets that the first release left in the store are dealt with once, when a worker first starts on it."""

import asyncio
from contextlib import suppress

from sqlalchemy import Connection

from activities.browser.held import HeldWrite, HeldWrites
from activities.known_secrets import typed_secrets
from activities.publishing import by_name, render_files, write_files
from activities.site import Resources, Site
from loopwright.domain.errors import BadInput
from loopwright.domain.text import Ref
from loopwright.settings import Settings
from loopwright.store import runs, texts

DONE = "the first release's secrets are scrubbed"
HELD_WRITE_BEGINS = b'{"request":{"method":"'


async def scrub(resources: Resources) -> None:
    store = resources.store
    if await store.read(texts.recall, DONE):
        return
    alike = await store.read(texts.beginning_with, HELD_WRITE_BEGINS)
    if held := {ref: text for ref, text in alike.items() if _is_held_write(text)}:
        await store.write(_move_held_writes, resources.settings, held)
        await store.read(texts.empty_the_log)
    # An open run is published anew at its next checkpoint.
    for run in await store.read(runs.recent, only_finished=True):
        state = await store.read(runs.state, run.key)
        site = Site(resources, state)
        if found := await asyncio.to_thread(typed_secrets, state, site.masker):
            await store.write(_publish_anew, site, found)
    await store.write(texts.remember, DONE, "yes")


def _is_held_write(text: str) -> bool:
    with suppress(ValueError):
        return bool(HeldWrite.model_validate_json(text))
    return False


def _move_held_writes(db: Connection, settings: Settings, held: dict[Ref, str]) -> None:
    """They hold cookies. Those that an open run still needs become files."""
    for run in runs.recent(db, only_open=True):
        for ref in held.keys() & texts.named_in(runs.state(db, run.key).model_dump_json()):
            HeldWrites(settings, run.key).put(held[ref])
    texts.erase(db, held)


def _publish_anew(db: Connection, site: Site, secrets: list[str]) -> None:
    state = runs.state(db, site.key)
    state.secrets += secrets
    runs.publish(db, state)
    with suppress(BadInput, OSError):  # its findings were pruned, or its folder cannot be written
        files = render_files(db, state)
        runs.attach(db, site.key, {name: texts.put(db, text) for name, text in by_name(files).items()})
        if runs.require(db, site.id).key == site.key and site.folder.is_dir():  # runs of one id share it
            write_files(db, site, state)
