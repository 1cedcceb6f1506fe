"""Reading what people typed, and writing what they will read."""

from pathlib import Path
from uuid import uuid4

from loopwright.domain.errors import BadInput


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8 and try again.") from None
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def write_whole(path: Path, text: str) -> None:
    """A reader, or a crash, meets the old file or the new one, never half of each."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    draft.write_bytes(text.encode())
    draft.replace(path)
