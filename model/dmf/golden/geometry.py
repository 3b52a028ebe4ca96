"""The hardware's dimensions for a link, and the links that it cannot serve."""

from dataclasses import dataclass

from dmf.golden.formats import BLOCK_SYMBOLS, LANES, SEGMENTS
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.qam import square_side

HEAD_WORDS = 320  # of each block, in which the feature engine measures DC and level and fills its filters
WRITE_GUARD_WORDS = 4  # between a write to a bank of the FIR and any symbol that uses it
MAX_FIR_MULTIPLIERS = 72
MAX_SAMPLE_RATE_HZ = 1.25e9
MIN_SAMPLES_PER_SYMBOL = 16  # with fewer, the FFT would outlast its segment
MAX_SAMPLES_PER_SYMBOL = 48  # more would overflow the feature engine's 48-bit sums
PREAMBLE_SYMBOLS = 64  # that the core looks for
NETWORK_CLOCK_HZ = 100e6


@dataclass(frozen=True)
class Geometry:
    """Sizes in words. A word is the `LANES` samples of one clock."""

    link: LinkConfig

    @property
    def clock_hz(self) -> float:
        return self.link.sample_rate_hz / LANES

    @property
    def rows(self) -> int:
        """Words in a symbol's window, and rows of four tap pairs in a bank."""
        return self.link.tap_count // LANES

    @property
    def fir_engines(self) -> int:
        """The most symbols in flight at once, when every one starts a sample early."""
        return -(-self.link.tap_count // (self.link.samples_per_symbol - 1))

    @property
    def fir_multipliers(self) -> int:
        return self.fir_engines * LANES * 2

    @property
    def block_words(self) -> int:
        return BLOCK_SYMBOLS * self.link.samples_per_symbol // LANES

    @property
    def segment_words(self) -> int:
        return (self.block_words - HEAD_WORDS) // SEGMENTS

    @property
    def symbol_words(self) -> int:
        return self.link.samples_per_symbol // LANES


def check_link(link: LinkConfig) -> None:
    """Raise a `DmfError` that names each constraint of the hardware that `link` breaks."""
    if broken := broken_constraints(link):
        raise DmfError(
            f"the hardware cannot serve this link: {'; '.join(broken)}. "
            "Change the link, or decode it in software with `dmf receive` and no --fixed."
        )


def broken_constraints(link: LinkConfig) -> list[str]:
    """Why the hardware cannot serve `link`: empty if it can."""
    if link.bands:
        return [f"it lists {len(link.bands)} bands, and the core receives one, given without [[bands]]"]
    geometry, per_symbol = Geometry(link), link.samples_per_symbol
    top_hz, decimated_nyquist_hz = link.band_edges_hz[1], geometry.clock_hz / 2
    constraints = [
        (
            link.has_whole_ratio
            and per_symbol % LANES == 0
            and MIN_SAMPLES_PER_SYMBOL <= per_symbol <= MAX_SAMPLES_PER_SYMBOL,
            f"it has {link.sample_rate_hz / link.symbol_rate_hz:.10g} samples per symbol, and the core needs "
            f"a multiple of {LANES} from {MIN_SAMPLES_PER_SYMBOL} to {MAX_SAMPLES_PER_SYMBOL}",
        ),
        (
            link.sample_rate_hz <= MAX_SAMPLE_RATE_HZ,
            f"sample_rate_hz is {link.sample_rate_hz:g}, and {LANES} samples per clock reach "
            f"{MAX_SAMPLE_RATE_HZ:g} at most",
        ),
        (
            geometry.fir_multipliers <= MAX_FIR_MULTIPLIERS,
            f"span_symbols is {link.span_symbols}, for which the FIR would need {geometry.fir_multipliers} "
            f"multipliers, and it has {MAX_FIR_MULTIPLIERS}",
        ),
        (
            top_hz <= decimated_nyquist_hz,
            f"its band reaches {top_hz:g} Hz, and the feature engine sees an eighth of the sample rate, "
            f"{decimated_nyquist_hz:g} Hz",
        ),
        (
            link.preamble_symbols >= PREAMBLE_SYMBOLS,
            f"preamble_symbols is {link.preamble_symbols}, and the core looks for {PREAMBLE_SYMBOLS}",
        ),
        (square_side(link) in (2, 4, 8), "the slicer takes only the standard 4-, 16- and 64-QAM"),
    ]
    return [reason for holds, reason in constraints if not holds]
