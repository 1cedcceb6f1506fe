"""The secrets that a run knows by value, wherever they may turn up."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from loopwright.domain.errors import BadInput
from loopwright.domain.job import Job
from loopwright.domain.masking import Masker, named_as_secrets, worth_masking
from loopwright.files import read_variables
from loopwright.settings import Settings


def masker_for(settings: Settings, job: Job, granted: Sequence[str], salt: str) -> Masker:
    known = named_as_secrets(os.environ)
    # No command gets the secrets of a file that cannot be read, and the run must still be able to say so.
    with suppress(BadInput):
        operators = settings.variables()
        known += [*named_as_secrets(operators), *filter(None, map(operators.get, granted))]
    with suppress(BadInput):
        known.append(settings.inbox_token())
    with suppress(BadInput):
        known += worth_masking(read_variables(Path(job.env_file))) if job.env_file else []
    return Masker(known, salt)
