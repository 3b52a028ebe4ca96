"""One line of what `dmf loopback` or `dmf doctor` found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """A finding that is not a pass says what to do about it."""

    status: Literal["pass", "skip", "FAIL"]
    subject: str
    text: str

    @property
    def failed(self) -> bool:
        return self.status == "FAIL"

    def __str__(self) -> str:
        return f"{self.status}  {self.subject:14} {self.text}"
