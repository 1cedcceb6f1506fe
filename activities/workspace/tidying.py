"""Removing working copies once their work has ended. The snapshots stay, and hold all of that work."""

from contextlib import suppress
from pathlib import Path

from activities.workspace.sandbox.paths import remove
from activities.workspace.workspaces import workspace_name
from loopwright.domain.plan import WHOLE
from loopwright.domain.state import RunState

THROWAWAY = ("checks", "verifier", "reviewer")
# `resume` needs these: a maker's copy may hold work that no snapshot has yet.
NEEDED_TO_GO_ON = ("maker", "environment", "setup")


def tidy(folder: Path, state: RunState) -> None:
    done = [name for name, task in state.tasks.items() if name != WHOLE and task.outcome]
    names = {workspace_name(user, task) for task in done for user in ("maker", *THROWAWAY)}
    kinds: tuple[str, ...] = ("reading", *THROWAWAY) if state.outcome else ()
    kinds += NEEDED_TO_GO_ON if state.outcome not in (None, "stopped", "failed") else ()
    for copy in folder.glob("*-*") if names or kinds else ():
        if copy.name in names or copy.name.partition("-")[0] in kinds:
            with suppress(OSError):  # what cannot go now is left to `prune`
                remove(copy)
