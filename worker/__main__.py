"""How `loopwright up` starts a worker."""

import asyncio
import gc
import sys

from loopwright.domain.errors import BadInput
from loopwright.settings import Settings
from worker.processes import log_file

gc.set_threshold(200_000)  # which takes a third off the imports
try:
    from worker.serving import serve

    settings = Settings.load()
    asyncio.run(serve(settings, log_file(settings.home, "worker")))
except BadInput as error:
    sys.exit(" ".join(str(error).split()))  # `up` quotes the last line
