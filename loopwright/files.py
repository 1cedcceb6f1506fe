"""Reading what people typed, and writing what they will read."""

import io
import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from dotenv import dotenv_values

from loopwright.domain.core.errors import BadInput

MAX_VARIABLES = 100_000  # characters; Linux starts no command with a variable that is much longer


def read_text(path: Path, most: int = 1_000_000) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(most + 1)
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    if len(text) > most:
        raise BadInput(f"{path} is too large: it may hold up to {most:,} characters.")
    return text


def read_variables(path: Path) -> dict[str, str]:
    written = dotenv_values(stream=io.StringIO(read_text(path, MAX_VARIABLES)), interpolate=False)
    return {name: value for name, value in written.items() if value is not None}


def write_whole(path: Path, content: str | bytes, *, durably: bool = False) -> None:
    """Writes atomically, by renaming a temporary file. `durably` also syncs it to disk first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durably:
                file.flush()
                os.fsync(file)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def make_once(folder: Path, fill: Callable[[Path], None]) -> bool:
    """Creates `folder` atomically, by filling a temporary one and renaming it. False if it was there.

    If two workers race, the first rename wins. A lock is avoided because a frozen worker could hold it for
    ever.
    """
    if folder.exists():
        return False
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        fill(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # else another worker was quicker
                raise
            return False
    return True


def write_beside(path: Path, text: str) -> Path:
    """Under this name or a numbered one, never over another file. Repeating the call writes nothing more."""
    try:
        for number in count(1):
            place = path if number == 1 else path.with_stem(f"{path.stem}-{number}")
            if not place.exists():
                write_whole(place, text, durably=True)
            if place.is_file() and place.read_bytes() == text.encode():
                break
    except OSError as error:
        raise BadInput(
            f"{path} cannot be written: {error.strerror}. Check the folder, then `resume`."
        ) from None
    return place
