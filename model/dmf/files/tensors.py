"""The safetensors files that `dmf train` writes: tensors, and a description with their checksum."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open

from dmf.link.errors import DmfError
from dmf.network.canceller import KIND
from dmf.network.model import FORMAT_VERSION, METADATA_KEY, checksum

MAX_BYTES = 256 << 20
_ADVICE = "Give a file that `dmf train` wrote."
Trained = TypeVar("Trained")


def read_trained(
    path: str | os.PathLike[str], noun: str, assemble: Callable[[dict[str, Any], dict[str, Any]], Trained]
) -> Trained:
    """`noun` is "model" or "canceller". `assemble` takes the tensors and the description."""
    tensors, metadata = _load(Path(path))
    if METADATA_KEY not in metadata:
        raise DmfError(f"{path} holds tensors, but they are not a dmf {noun}. {_ADVICE}")
    try:
        description = json.loads(metadata[METADATA_KEY])
        version, found = description["format_version"], KIND if description["kind"] == KIND else "model"
        if version <= FORMAT_VERSION and found == noun:
            if description["checksum"] != checksum(tensors):
                raise ValueError("its weights do not match their checksum")
            return assemble(tensors, description)
    except (AttributeError, KeyError, TypeError, ValueError, DmfError) as error:
        raise DmfError(f"{path} is a damaged {noun}: {str(error).rstrip('.')}. {_ADVICE}") from error
    if version <= FORMAT_VERSION:
        raise DmfError(f"{path} is a {found}, not a {noun}. Give it with --{found}.")
    raise DmfError(
        f"{path} has format version {version}, and this dmf reads up to {FORMAT_VERSION}. "
        f"Upgrade dmf, or train the {noun} again."
    )


def _load(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    if not path.is_file():
        raise DmfError(f"{path} {'is not a file' if path.exists() else 'does not exist'}. {_ADVICE}")
    size = path.stat().st_size
    if not size:
        raise DmfError(f"{path} is empty. {_ADVICE}")
    if size > MAX_BYTES:
        raise DmfError(f"{path} holds {size >> 20:,} MiB, and no model passes {MAX_BYTES >> 20}. {_ADVICE}")
    try:
        with safe_open(path, "np") as stored:
            return {name: stored.get_tensor(name) for name in stored.keys()}, stored.metadata() or {}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise DmfError(f"{path} is cut short, or is not a safetensors file ({error}). {_ADVICE}") from error
