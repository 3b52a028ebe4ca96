"""The path from a DAC's codes to an ADC's."""

import math

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.link.config import DAQ3_RATE_HZ, LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optics import IDEAL, Optics
from dmf.link.simulator import Simulator
from dmf_host import daq3

EFFECTIVE_BITS = 10.8
COUPLING_CORNER_HZ = 500e3  # of each converter's transformer; an assumption, as ADI gives no figure
LOOP_GAIN_DB = -9.0  # full scale to full scale: the ADC has room for the noise at an Es/N0 of 0 dB
_OFFSET_CODES = 5  # the ADC's own, which AC coupling ahead of it cannot remove
_MOST_GAIN_DB = 100  # either way: far past a silent or a wholly clipped ADC
_COUPLING_TAPS = 8192


class AnaloguePath:
    """AC coupling, the simulated link, and a 14-bit ADC that adds its own noise and clips.

    Es/N0 holds for a waveform at the nominal level, so a lower level is noisier, as on a bench.
    """

    def __init__(
        self,
        link: LinkConfig,
        channel: FloatArray | None,
        esn0_db: float,
        gain_db: float,
        seed: int,
        optics: Optics = IDEAL,
    ) -> None:
        if not abs(gain_db) <= _MOST_GAIN_DB:
            raise DmfError(
                f"the loop gain is {gain_db:g} dB; it must be from -{_MOST_GAIN_DB} to {_MOST_GAIN_DB}."
            )
        self.rng = np.random.default_rng(seed)
        self._nominal_dac_codes = daq3.rms_codes(daq3.NOMINAL_LEVEL_DBFS)
        self._nominal_adc_codes = daq3.ADC_FULL_SCALE * 10 ** ((daq3.NOMINAL_LEVEL_DBFS + gain_db) / 20)
        converter_noise = (
            4 ** (14 - EFFECTIVE_BITS) - 1
        ) / 12  # in codes squared; rounding adds the last 1/12
        converter_n0 = converter_noise / self._nominal_adc_codes**2 * 2 / link.samples_per_symbol
        taps = np.convolve(_coupling(), [1.0] if channel is None else channel)
        link_n0 = 10 ** (-Simulator(link, esn0_db=esn0_db).esn0_db / 10)
        self._simulator = Simulator(
            link, taps, -10 * math.log10(link_n0 + converter_n0), seed=self.rng, optics=optics
        )

    def convert(self, loop: IntArray, start: float, samples: int) -> IntArray:
        """ADC codes from `start` samples into a loop of DAC codes."""
        waveform = loop.astype(np.float32) / np.float32(self._nominal_dac_codes)
        level = self._simulator.send(waveform, samples, start % len(loop)) * self._nominal_adc_codes
        return np.clip(np.rint(level) + _OFFSET_CODES, -daq3.ADC_FULL_SCALE - 1, daq3.ADC_FULL_SCALE).astype(
            np.int16
        )


def _coupling() -> FloatArray:
    """Two first-order high-passes. On a link with another sample rate, the corner scales with it."""
    pole = math.exp(-2 * math.pi * COUPLING_CORNER_HZ / DAQ3_RATE_HZ)
    one_path = np.diff(pole ** np.arange(_COUPLING_TAPS), prepend=0) * (1 + pole) / 2
    return np.convolve(one_path, one_path)[:_COUPLING_TAPS]
