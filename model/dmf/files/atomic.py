"""Writing a file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from dmf.link.errors import DmfError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise DmfError(f"cannot write {path}: it exists and is not a regular file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{token_hex(4)}-{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.filename not in (scratch, str(scratch)):
            raise
        raise DmfError(f"cannot write {path}: {error.strerror}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
