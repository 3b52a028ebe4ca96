"""The wideband probe, from which `dmf design` measures a link."""

from hashlib import shake_128

import numpy as np

from dmf.dsp.arrays import FloatArray
from dmf.link.errors import DmfError

USABLE_BAND = 0.45  # of a converter's rate: a resampler needs the rest of its half to roll off
USUAL_PROBE_SAMPLES = 1 << 17
PERIODS = 6  # of the probe, that a measurement uses at most
_FEWEST_SAMPLES = 1 << 13
_KNEE = 1e-3  # of the rate. Above it each octave has the same power, to suit a link of any bandwidth.
_PEAK = 3.9  # times the RMS: as high as a CAP waveform goes


def probe(max_length: int | None = None, multiple: int = 1) -> FloatArray:
    """One period of pink noise, of unit power. It is the same at every sample rate, and on every machine."""
    length = min(max_length or USUAL_PROBE_SAMPLES, max(USUAL_PROBE_SAMPLES, multiple)) // multiple * multiple
    if length < _FEWEST_SAMPLES:
        raise DmfError(
            f"a probe needs {_FEWEST_SAMPLES:,} samples, and --max-length and --multiple allow {length:,}."
        )
    frequencies = np.fft.rfftfreq(length)
    turns = np.frombuffer(shake_128(b"dmf probe").digest(2 * len(frequencies)), "<u2") / (1 << 16)
    sizes = ((frequencies > 0) & (frequencies < USABLE_BAND)) / np.sqrt(frequencies + _KNEE)
    wave = np.fft.irfft(sizes * np.exp(2j * np.pi * turns), length)
    wave = (wave / wave.std()).clip(-_PEAK, _PEAK)
    return (wave / wave.std()).astype(np.float32)
