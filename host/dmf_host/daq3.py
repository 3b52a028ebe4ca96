"""Facts about a ZCU102 with an FMC-DAQ3, under ADI's reference design and Linux drivers."""

import numpy as np

from dmf.dsp.arrays import FloatArray, IntArray
from dmf.link.config import DAQ3_ADC_BITS
from dmf.link.errors import DmfError

ADC_DEVICE = "axi-ad9680-hpc"
DAC_DEVICE = "axi-ad9152-hpc"
CORE_DEVICE = "dmf-core"
VIRTUAL_DESCRIPTION = "dmf virtual board"
JESD_ADVICE = "Check the ADC's link with `jesd_status` on the board, and reboot it if that is down."
CHANNELS = 2
TONES_PER_CHANNEL = 2
DAC_BITS = 16
DAC_FULL_SCALE = 2 ** (DAC_BITS - 1) - 1
ADC_FULL_SCALE = 2 ** (DAQ3_ADC_BITS - 1) - 1
DAC_FORMAT, ADC_FORMAT = (f"le:S{bits}/16>>0" for bits in (DAC_BITS, DAQ3_ADC_BITS))  # in IIO's notation
ALIGN_SAMPLES = 8  # 16 bytes of one channel
MAX_LOOP_SAMPLES = 2**19  # the DAC's FIFO, shared among the channels in use
MAX_BLOCK_BYTES = 2**24
MAX_CAPTURE_SAMPLES = MAX_BLOCK_BYTES // 2

# A peak may be 5.6 times the RMS. One band of 256-QAM stays under 4, and many bands rarely pass 5.
NOMINAL_LEVEL_DBFS = -15.0
_MAX_SATURATED_SHARE = 1e-4


def rms_codes(level_dbfs: float) -> float:
    """The RMS, in DAC codes, at which a waveform of unit power plays."""
    return DAC_FULL_SCALE * 10 ** (level_dbfs / 20)


def check_level(level_dbfs: float) -> None:
    if not -60 <= level_dbfs <= -3:
        raise DmfError(f"the level is {level_dbfs:g} dBFS; it must be from -60 to -3.")


def check_capture_size(samples: int) -> None:
    if not 0 < samples <= MAX_CAPTURE_SAMPLES:
        raise DmfError(
            f"that needs a capture of {samples:,} samples; the board takes 1 to {MAX_CAPTURE_SAMPLES:,} "
            "without a gap. Ask for fewer frames."
        )


def dac_codes(waveform: FloatArray, level_dbfs: float = NOMINAL_LEVEL_DBFS) -> IntArray:
    """Scale by a fixed gain and round. A rare peak saturates; a waveform with more is refused. None wraps."""
    if np.ndim(waveform) != 1 or not len(waveform) or np.iscomplexobj(waveform):
        raise DmfError(f"the waveform has shape {np.shape(waveform)}; the DAC needs one row of real samples.")
    if not np.isfinite(waveform).all():
        raise DmfError("the waveform holds NaN or infinity; the DAC needs finite samples.")
    codes = np.rint(np.asarray(waveform) * rms_codes(level_dbfs))
    magnitude = np.abs(codes)
    if np.count_nonzero(magnitude > DAC_FULL_SCALE) > _MAX_SATURATED_SHARE * len(codes):
        excess_db = 20 * np.log10(magnitude.max() / DAC_FULL_SCALE)
        raise DmfError(
            f"at {level_dbfs:g} dBFS the waveform's peaks are {excess_db:.1f} dB over the DAC's full scale. "
            f"Scale it to unit power, or lower the level to {np.floor(level_dbfs - excess_db):g} dBFS."
        )
    return np.clip(codes, -DAC_FULL_SCALE, DAC_FULL_SCALE).astype(np.int16)
