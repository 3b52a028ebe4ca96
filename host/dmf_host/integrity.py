"""Telling from its samples whether a capture is an unbroken copy of what the DAC is playing.

The ADC's overflow flag cannot tell. The DMA raises it whenever samples arrive with no block to take them,
which at 2.5 GB/s is before and after every capture, good or bad.
"""

import numpy as np
from scipy import fft

from dmf.link.arrays import FloatArray, IntArray
from dmf_host.daq3 import ADC_FULL_SCALE

_MAX_CLIPPED_SHARE = 0.01
_PRESENT_SIGMAS = 7  # chance alone reaches about 5 over the longest loop
_PIECE_SIGMAS = 14  # so a whole piece is 7 sigma above the half-way mark, and a broken one 7 below
_MAX_PIECES = 256


def clipped_share(capture: IntArray) -> float:
    return np.count_nonzero(np.abs(capture) >= ADC_FULL_SCALE) / len(capture)


def find_defect(loop: IntArray, capture: IntArray) -> str | None:
    """What is wrong with a capture of the looped DAC codes, and what to do; None if nothing is.

    One clock drives both converters, so a sound capture matches the loop at one lag from end to end.
    A loop that says little about its lag, such as a tone or silence, gets a weaker check or none.
    """
    if (share := clipped_share(capture)) > _MAX_CLIPPED_SHARE:
        return f"the ADC clips on {share:.0%} of its samples. Lower --level, or attenuate the ADC's input."
    sent, heard = _centred(loop), _centred(capture)
    if not sent.any():
        return None
    lag, sigmas, ideal_sigmas = _best_lag(sent, heard)
    if sigmas < min(_PRESENT_SIGMAS, ideal_sigmas / 3):
        return (
            f"the capture ({heard.std():.0f} codes RMS) holds no trace of the waveform that was sent: "
            "the channel is dead or the data is stale. Check the cables, the light source and the detector, "
            "and that --dac-channel and --adc-channel name the connectors in use."
        )
    pieces = int(np.clip((sigmas / _PIECE_SIGMAS) ** 2, 1, _MAX_PIECES))
    edges = np.arange(pieces) * len(heard) // pieces
    expected = np.resize(np.roll(sent, -lag), len(heard))
    matches, energies = np.add.reduceat(heard * expected, edges), np.add.reduceat(expected**2, edges)
    gain = matches.sum() / energies.sum()
    broken = (matches / gain < energies / 2) & (energies > energies.mean() / 4)
    if broken.any():
        return (
            f"{broken.mean():.0%} of the capture is out of step with the rest: the ADC's DMA overflowed "
            "and lost samples, or the light was interrupted. Stop other programs that use the board."
        )
    return None


def _centred(codes: IntArray) -> FloatArray:
    values = codes.astype(np.float32)
    return values - values.mean()


def _best_lag(sent: FloatArray, heard: FloatArray) -> tuple[int, float, float]:
    """Where in the loop the capture starts; how far that peak stands out; how far a perfect copy's would."""
    folded = np.pad(heard, (0, -len(heard) % len(sent))).reshape(-1, len(sent)).sum(axis=0)
    spectrum = fft.rfft(sent / np.linalg.norm(sent))
    correlation = np.abs(fft.irfft(spectrum * fft.rfft(folded).conj(), len(sent)))
    lag = int(correlation.argmax())
    spread = np.sqrt(np.mean(correlation**2))
    independent_samples = len(sent) * min(len(heard), len(sent)) / (2 * np.sum(np.abs(spectrum) ** 4))
    return lag, float(correlation[lag] / spread) if spread else 0.0, float(np.sqrt(independent_samples))
