"""Which module of the RTL holds which."""

import re
from functools import cache
from pathlib import Path

RTL = Path(__file__).resolve().parent / "rtl"
_INSTANCE = re.compile(r"^\s+(dmf_\w+) (?:#\(|\w+ \()", re.MULTILINE)


@cache
def rtl_files() -> dict[str, Path]:
    """Each written module and package, by its name."""
    return {path.stem: path for path in sorted(RTL.rglob("*.sv"))}


@cache
def children(module: str) -> set[str]:
    """Those that it instantiates itself. A kernel or a generated module has none."""
    path = rtl_files().get(module)
    return set(_INSTANCE.findall(path.read_text())) if path else set()


def parents(module: str) -> list[str]:
    return [name for name in rtl_files() if module in children(name)]


def subtree(module: str) -> set[str]:
    """It, and every module inside it."""
    return {module}.union(*map(subtree, children(module)))
