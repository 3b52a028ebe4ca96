"""A text file of any size, in blocks of whole lines.

Blocks are UTF-8 bytes with their line ends as found: decoding and translating them would take longer than
parsing them does.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dmf.files.text import plain
from dmf.link.errors import DmfError

MAX_LINE_BYTES = 100_000_000
_FIRST_BLOCK_BYTES = 1 << 16  # must reach past any header
_BLOCK_BYTES = 1 << 21


def line_blocks(stream: BinaryIO, path: Path) -> Iterator[bytes]:
    """At least one block. Each ends with a line's end, and has been through `plain`."""
    with stream:
        rest, fresh = b"", stream.read(_FIRST_BLOCK_BYTES)
        while following := stream.read(max(_BLOCK_BYTES, len(rest))):
            if end := 1 + (fresh.rfind(b"\n") if b"\n" in fresh else fresh.rfind(b"\r", 0, -1)):
                yield _plain(rest + memoryview(fresh)[:end])
                rest = b""
            rest, fresh = rest + fresh[end:], following
            if len(rest) > MAX_LINE_BYTES:
                raise DmfError(f"{path} has a line of over {MAX_LINE_BYTES:,} bytes; save it in columns.")
    yield _plain(rest + fresh + (b"" if fresh.endswith((b"\n", b"\r")) else b"\n"))


def as_text(block: bytes) -> str:
    return block.decode().replace("\r\n", "\n").replace("\r", "\n")


def _plain(block: bytes) -> bytes:
    return block if block.isascii() else plain(block.decode(errors="replace")).encode()
