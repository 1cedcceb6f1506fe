"""How `loopwright up` starts a worker."""

import asyncio
import sys

from loopwright.domain.errors import BadInput
from loopwright.settings import Settings
from worker.processes import log_file
from worker.serving import serve

try:
    settings = Settings.load()
    asyncio.run(serve(settings, log_file(settings.home, "worker")))
except BadInput as error:
    sys.exit(" ".join(str(error).split()))  # `up` quotes the last line
