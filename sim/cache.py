"""Build products kept by the contents of what they were made from, and shared safely between processes."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def store() -> Path:
    return Path(os.environ.get("DMF_SIM_CACHE") or ROOT / "build" / "sim").resolve()


def cached(name: str, inputs: Iterable[object], make: Callable[[Path], None]) -> Path:
    """A folder that `make` has filled. Among `inputs` a path counts by its file's name and contents.

    The cache is $DMF_SIM_CACHE, or else build/sim. A second process waits while the first one builds.
    """
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(repr((item.name, item.read_bytes()) if isinstance(item, Path) else item).encode())
    store().mkdir(parents=True, exist_ok=True)
    folder = store() / f"{name}-{digest.hexdigest()[:16]}"
    with (store() / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".ready").touch()
    return folder


@cache
def tool_versions() -> list[str]:
    return [subprocess.check_output([tool, "--version"], text=True) for tool in ("verilator", "g++")]
