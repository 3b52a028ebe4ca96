"""Small files that say what a result was made from, so that a later run can keep it."""

import hashlib
from pathlib import Path


def digest(*inputs: object) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()


def holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == text.encode()
