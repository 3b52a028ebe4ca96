"""A place where a preamble seems to be, and the equaliser that an engine finds there."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.engines.tracking.equaliser import Equaliser
from dmf.engines.tracking.fitting import TapSpace
from dmf.engines.tracking.kernel import Steering
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention
from dmf.link.slicer import closed_eye_error
from dmf.receive.buffer import SampleBuffer

OPEN_ERROR = 0.66  # in closed eyes: the error against decisions below which they can be trusted
AJAR_ERROR = 0.83  # the same for a sequence search to get four in five right. With no lock it is 1 or more
_MARGINAL_ERROR = 0.25  # in closed eyes: about one symbol in 1,000 is then wrong
LEAST_ERROR = 1e-5  # mean squared: below this, rounding would set off alarms
GLITCH = 3.5  # one block's error over the usual that is not chance


@dataclass(frozen=True, eq=False)
class Site:
    link: LinkConfig
    buffer: SampleBuffer
    convention: Convention
    preamble: ComplexArray
    near: int  # the sample at which the CMF's window for the first symbol starts
    significance: float  # of the match there
    mean: float  # of the samples there
    rms: float


@dataclass(frozen=True, eq=False)
class Lock:
    """An equaliser for samples of unit RMS, and the timing of the preamble's first symbol."""

    site: Site
    equaliser: Equaliser
    position: float  # of that symbol's window, in samples
    period: float  # samples for each symbol
    error: float  # mean squared: against the preamble at first, and against decisions once refined
    evidence: float = 0.0  # log-odds of the preamble being there
    blocks: int = 0  # that the equaliser was fitted to
    is_open: bool = False  # the eye: decisions are mostly right
    steering: Steering = Steering.DECISIONS
    space: TapSpace | None = None  # in which the taps may be fitted again
    gain: complex = 1
    low_pass: FloatArray | None = None  # symmetric taps that come before the pair
    notes: tuple[str, ...] = ()

    @property
    def is_marginal(self) -> bool:
        """Whether enough bits are wrong for the last 1% of the error power to matter."""
        return self.error > _MARGINAL_ERROR * closed_eye_error(self.site.link)

    @property
    def is_verifiable(self) -> bool:
        """Whether its decisions show at once when it has gone."""
        return self.is_open and self.steering == Steering.DECISIONS


class Acquirer(Protocol):
    """All that one software receiver needs of its own."""

    least_significance: float  # of a match that is worth giving it
    pattern_symbols: ClassVar[int | None]  # known symbols to search for; None for the preamble
    lookahead_symbols: int  # that it reads past the preamble

    def acquire(self, site: Site) -> Lock | None:
        """None if this is no preamble. Raises NoFrameError if it is, but its payload is of no use."""
