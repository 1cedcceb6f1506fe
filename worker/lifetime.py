"""A worker's process."""

import asyncio
from pathlib import Path

from loopwright.settings import Settings


def work(settings: Settings, log_file: Path | None = None) -> None:
    from worker.serving import serve  # slow to import

    asyncio.run(serve(settings, log_file))
