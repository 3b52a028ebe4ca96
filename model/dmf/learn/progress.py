"""How training shows its progress."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

Step = TypeVar("Step")


class Progress(Protocol):
    def __call__(self, steps: Iterable[Step], count: int, label: str) -> Iterable[Step]:
        """Pass on each of the `count` steps of one stage."""


def unseen(steps: Iterable[Step], count: int, label: str) -> Iterable[Step]:
    return steps


def labelled(progress: Progress, prefix: str) -> Progress:
    def shown(steps: Iterable[Step], count: int, label: str) -> Iterable[Step]:
        return progress(steps, count, f"{prefix}, {label}")

    return shown
