"""What each training block is sent through, in simulation or over a real medium."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from dmf.dsp.arrays import FloatArray, RealArray
from dmf.learn.families import paper_band_limit, trained_family
from dmf.link.channels import filter_loop
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.optical import esn0_db_at
from dmf.link.optics import IDEAL, Optics
from dmf.link.simulator import Medium, Simulator

PAPER_POWERS_DBM = (-20.0, 5.0)
QUIET_ESN0_RANGE_DB = (28.0, 42.0)  # past the ceiling of the paper's link, which others may not have
USUAL_ESN0_DB = (10.0, 30.0, 38.0)  # lowest, likeliest, highest: the less noise, the finer the taps must be
WIDE_ESN0_RANGE_DB = (3.0, 45.0)
QAM_ORDERS = (4, 16, 64)
MOST_COMPRESSION = 0.15
OWN_CHANNEL_SHARE = 0.6
MOST_BACK_OFF_DB = 12.0
_QUIET_SHARE = 0.2
_WIDE_SHARE = 0.15
_COMPRESSED_SHARE = 0.15
_FULL_DRIVE_ESN0_DB = 24.0


@dataclass(frozen=True, eq=False)
class Condition:
    link: LinkConfig  # which sets the constellation
    channel: FloatArray
    esn0_db: float
    compression: float = 0.0
    emphasised: bool = False
    optics: Optics = IDEAL

    def capture(self, waveform: FloatArray, medium: Medium | None, rng: np.random.Generator) -> RealArray:
        """One period of `waveform` from the simulator, or from `medium` with the channel applied first.

        The simulator's begins with the loop. A real medium brings its own noise and compression, so there
        a low Es/N0 lowers the drive instead.
        """
        if medium is None:
            simulator = Simulator(
                self.link, self.channel, self.esn0_db, 0, self.compression, rng, self.optics
            )
            return simulator.send(waveform, len(waveform), start=0)
        limited = filter_loop(waveform, self.channel)
        back_off_db = min(max(_FULL_DRIVE_ESN0_DB - self.esn0_db, 0), MOST_BACK_OFF_DB)
        drive = 10 ** (-back_off_db / 20) / max(1, float(limited.std()))
        return medium.send(drive * limited, len(waveform))


def at_unit_gain(link: LinkConfig, channel: FloatArray) -> FloatArray:
    """A measured channel with its peak gain in the band set to one, since Es/N0 is counted before it."""
    cycles = np.linspace(*link.band_edges_hz, 64) / link.working_rate_hz
    peak = np.abs(np.polyval(channel, np.exp(2j * np.pi * cycles))).max()
    if not 0 < peak < np.inf:
        raise DmfError("the channel passes nothing in the link's band, or is not finite. Check its file.")
    return np.asarray(channel) / peak


def paper_condition(
    link: LinkConfig, own: Sequence[FloatArray], rng: np.random.Generator, optics: Optics = IDEAL
) -> Condition:
    """The link's constellation at some received power, through a band limit or else one of `own` channels."""
    channel = own[rng.choice(len(own))] if own else paper_band_limit(link, rng)
    if rng.random() < _QUIET_SHARE:
        return Condition(link, channel, rng.uniform(*QUIET_ESN0_RANGE_DB), optics=optics)
    return Condition(link, channel, esn0_db_at(rng.uniform(*PAPER_POWERS_DBM)), optics=optics)


def dmf_condition(
    link: LinkConfig, own: Sequence[FloatArray], rng: np.random.Generator, optics: Optics = IDEAL
) -> Condition:
    """Any square order or the link's constellation, through any trained family or one of `own` channels."""
    links = _constellations(link)
    if own and rng.random() < OWN_CHANNEL_SHARE:
        channel, emphasised = own[rng.choice(len(own))], True
    else:
        family, optics = trained_family(rng), IDEAL
        channel, emphasised = family(link, rng), family is paper_band_limit and not own
    is_wide, is_compressed = rng.random(2) < (_WIDE_SHARE, _COMPRESSED_SHARE)
    esn0_db = rng.uniform(*WIDE_ESN0_RANGE_DB) if is_wide else rng.triangular(*USUAL_ESN0_DB)
    compression = is_compressed * rng.uniform(0, MOST_COMPRESSION)
    return Condition(links[rng.integers(len(links))], channel, esn0_db, compression, emphasised, optics)


@cache
def _constellations(link: LinkConfig) -> list[LinkConfig]:
    return list(dict.fromkeys([*map(link.with_qam, QAM_ORDERS), link]))
