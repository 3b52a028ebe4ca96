"""Writing a file so that a failure leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

from dmf.link.errors import DmfError


@contextmanager
def write_reported(name: object, *own: Path) -> Iterator[None]:
    """Name the file in an error about one of its `own` paths, or about none, as that of a full disk is."""
    try:
        yield
    except OSError as error:
        if isinstance(error, ConnectionError | TimeoutError) or (
            error.filename and Path(error.filename) not in own
        ):
            raise
        raise DmfError(f"cannot write {name}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.parent / f".{token_hex(4)}-{target.name}"
    with write_reported(path, scratch, target, *target.parents):
        if target.exists() and not target.is_file():
            raise DmfError(f"cannot write {path}: it exists and is not a regular file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
