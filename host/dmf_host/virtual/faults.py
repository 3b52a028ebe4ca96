"""Faults that the virtual board can suffer."""

from dataclasses import dataclass, field

from dmf.link.errors import DmfError

FAULT_KINDS = ("stall", "drop", "freeze", "overflow", "dead", "stale")


@dataclass
class Fault:
    """Spoils `count` captures, or all if that is None, once `after` good ones have been taken.

    stall: the capture never arrives. drop: every connection closes. freeze: nothing is answered again,
    as when the cable is pulled. overflow: samples go missing. dead: only noise arrives.
    stale: the waveform before this one arrives.
    """

    kind: str
    after: int = 0
    count: int | None = None
    captures: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if self.kind not in FAULT_KINDS:
            raise DmfError(f"there is no fault {self.kind!r}; the faults are {', '.join(FAULT_KINDS)}.")

    def strikes(self) -> bool:
        """Count one capture, and say whether it is spoilt."""
        self.captures += 1
        return self.captures > self.after and (self.count is None or self.captures <= self.after + self.count)
