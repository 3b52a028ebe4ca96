"""What a simulated link has beyond a linear channel and noise. It needs no NumPy, so the help stays quick."""

from dataclasses import dataclass

from dmf.link.errors import DmfError

SOURCES = ("led", "laser")
FADINGS = ("log-normal", "gamma-gamma")
NOMINAL_DRIVE = 0.3  # the current then reaches zero only at 3.3 times its RMS
_LIMITS = {
    "drive": (0.01, 3),
    "source_bandwidth_hz": (1e3, 1e12),
    "saturation": (0, 10),
    "clip": (0.1, 100),
    "turbulence": (1e-4, 25),
    "coherence_s": (1e-7, 10),
    "adc_bits": (2, 24),
}


@dataclass(frozen=True)
class Optics:
    """In the signal's order: the DAC's clipping, the light source, fading, and after the noise the ADC.

    Es/N0 holds at the nominal drive, so a harder drive gives more signal and more distortion, as on a bench.
    """

    clip: float | None = None  # the largest sample, in nominal RMS values
    source: str | None = None
    drive: float = NOMINAL_DRIVE  # the current's RMS, over its bias above the threshold
    source_bandwidth_hz: float | None = None  # an LED's corner or a laser's resonance, at the bias
    saturation: float = 0.1  # light L, with 1 at the bias, becomes L / (1 + saturation * L)
    fading: str | None = None
    turbulence: float = 0.2  # the Rytov variance
    coherence_s: float = 1e-3  # after which the fading's correlation has fallen to 1 / e
    adc_bits: int | None = None

    def __post_init__(self) -> None:
        for name, choices in (("source", SOURCES), ("fading", FADINGS)):
            if (value := getattr(self, name)) not in (None, *choices):
                raise DmfError(f"there is no {name} called {value!r}; choose from {', '.join(choices)}.")
        for name, (lowest, highest) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not lowest <= value <= highest:
                raise DmfError(f"{name} is {value:g}; it must be from {lowest:g} to {highest:g}.")

    @property
    def distorts(self) -> bool:
        return bool(self.source or self.clip)


IDEAL = Optics()
