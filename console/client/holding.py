"""`pause`, `cancel` and `resume` of a backlog that has ended, and so has no workflow to pass them on."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from console.client.engine import Engine
from console.client.starting import await_beginning
from loopwright.domain.backlog.stages import is_held
from loopwright.domain.core.errors import BadInput
from loopwright.store import backlogs, runs

AT_ONCE = 8


def hold_jobs(engine: Engine, backlog: runs.Published, stop: Callable[[str], object]) -> None:
    def hold(run_id: str) -> None:
        try:
            await_beginning(engine, run_id)
            stop(run_id)
        except BadInput:
            if not engine.ending(run_id):  # else it has ended meanwhile
                raise

    if not (at_work := engine.call(engine.store.write(backlogs.hold, backlog.key))):
        raise BadInput(f"Backlog `{backlog.status.id}` has ended, and none of its jobs is at work.")
    engine.wake()
    _for_each(at_work, hold)


def release_jobs(engine: Engine, backlog: runs.Published, resume: Callable[[str], None]) -> bool:
    """Whether it held any."""

    def release(run_id: str) -> None:
        if is_held(engine.published(run_id).status):
            resume(run_id)

    _for_each(held := engine.store.read_now(backlogs.held, backlog.key), release)
    engine.call(engine.store.write(backlogs.release, backlog.key))
    return bool(held)


def _for_each(run_ids: Iterable[str], act: Callable[[str], None]) -> None:
    """One that fails keeps no other from its turn."""
    with ThreadPoolExecutor(AT_ONCE) as threads:
        for each in [threads.submit(act, run_id) for run_id in run_ids]:
            each.result()
