"""The best that a receiver of this shape could do: least-squares fits with every symbol known."""

from dataclasses import dataclass

import numpy as np

from dmf.dsp.arrays import ComplexArray, RealArray
from dmf.dsp.least_squares import unbiasing_gain
from dmf.engines.tracking.equaliser import past_symbols
from dmf.link.config import LinkConfig
from dmf.link.convention import Convention
from dmf.link.errors import NoFrameError
from dmf.link.filters import clean, windows
from dmf.link.pulse import matched_taps
from dmf.measure.quality import evm_percent
from dmf.receive.engine import DEFAULT_FEEDBACK_TAPS
from dmf.receive.sync import CERTAIN, exact_start, matches

_SYNC_SYMBOLS = 1024
_RIDGE = 1e-3  # holds down the taps outside the band, where low-passed samples have no power


@dataclass(frozen=True)
class Oracles:
    """Slicer inputs for `sent`, which starts after the preamble. What is fed back is the true symbols."""

    sent: ComplexArray
    cmf: ComplexArray
    linear: ComplexArray
    feedback: ComplexArray

    def evm_percent(self, name: str) -> float:
        return evm_percent(getattr(self, name), self.sent)


def oracles(
    link: LinkConfig, samples: RealArray, sent: ComplexArray, feedback_taps: int = DEFAULT_FEEDBACK_TAPS
) -> Oracles:
    """Fit the first frame of `sent` in a capture at the working rate, with one clock at both ends."""
    step = link.samples_per_symbol
    wave = clean(link, samples)
    wave = np.pad(wave / wave.std(), (link.tap_count // 2 + step, 0))
    found = matches(link, wave[step:], sent[:_SYNC_SYMBOLS], [Convention()], CERTAIN)
    if not found:
        raise NoFrameError("the oracles cannot find the known symbols in the capture.")
    start = round(exact_start(link, wave, sent, found[0].start + step))
    inputs = windows(link, wave, start, len(sent)).astype(float)
    sent = sent[: len(inputs)]
    past = past_symbols(sent, feedback_taps)
    inputs = np.hstack([inputs, past.real, past.imag])[link.preamble_symbols :]
    sent = sent[link.preamble_symbols :]
    gram = inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1])
    overlap = inputs.T @ np.column_stack([sent.real, sent.imag])
    outputs = [inputs[:, : link.tap_count] @ matched_taps(link)] + [
        inputs[:, :width] @ np.linalg.solve(gram[:width, :width], overlap[:width]) @ [1, 1j]
        for width in (link.tap_count, len(gram))
    ]
    return Oracles(sent, *(output * unbiasing_gain(output, sent) for output in outputs))
