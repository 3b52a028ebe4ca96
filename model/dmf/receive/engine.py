"""What a receiver's engine is given, and what it must do."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.known import Known
from dmf.network.canceller import Canceller
from dmf.network.model import Model
from dmf.receive.buffer import SampleBuffer, Waiting
from dmf.receive.timeline import Timeline

if TYPE_CHECKING:
    from dmf.receive.batch import UserReceiver

DEFAULT_FEEDBACK_TAPS = 6  # on the paper's band limits, more lower the EVM by under 1%


@dataclass(frozen=True)
class Options:
    """What the user chose. Each engine reads the fields that apply to it."""

    model: Model | None = None
    fixed: bool = False
    blind: bool = False
    feedback_taps: int = DEFAULT_FEEDBACK_TAPS
    has_neighbours: bool = False  # other bands lie beside this one
    searches: bool = True  # these two are for measuring what each stage adds
    cancels: bool = True
    user_receiver: "UserReceiver | None" = None
    canceller: Canceller | None = None  # for the core


@dataclass
class Status:
    """What an engine has learnt, as `Reception` gives it. `start_sample` is at the working rate."""

    start_sample: float = 0.0
    taps: ComplexArray = field(default_factory=lambda: np.zeros(0, complex))
    feedback_taps: ComplexArray = field(default_factory=lambda: np.zeros(0, complex))
    image_feedback_taps: ComplexArray = field(default_factory=lambda: np.zeros(0, complex))
    clock_ppm: float | None = None
    notes: list[str] = field(default_factory=list)

    def note(self, *sentences: str) -> None:
        self.notes += [sentence for sentence in sentences if sentence not in self.notes]


@dataclass(frozen=True)
class Job:
    """One band of one stream."""

    link: LinkConfig
    known: Known
    buffer: SampleBuffer
    timeline: Timeline
    status: Status


class Engine(Protocol):
    def __call__(self, job: Job) -> Waiting[None]:
        """Read the buffer, put symbols on the timeline and finish it. With no symbols, raise NoFrameError."""
