"""How a long command shows its progress."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")


def progress(steps: Iterable[Step], count: int, label: str) -> Iterable[Step]:
    """A bar at a terminal, and one line for the stage in a log."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    if console.is_terminal:
        return track(steps, label, count, console=console, transient=True)
    print(f"{label}: {count:,} steps", file=sys.stderr, flush=True)
    return steps
