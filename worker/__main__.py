"""How `loopwright up` starts a worker."""

import asyncio
import sys

from loopwright.domain.errors import BadInput
from loopwright.settings import Settings
from worker.serving import serve

try:
    asyncio.run(serve(Settings.load()))
except BadInput as error:
    sys.exit(str(error))
