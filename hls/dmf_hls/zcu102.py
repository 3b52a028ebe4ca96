"""Facts about the ZCU102's chip, and about how ADI's design for the DAQ3 clocks it."""

import math

from dmf.link.config import DAQ3_RATE_HZ, LinkConfig

PART = "xczu9eg-ffvb1156-2-e"
DEVICE = PART.partition("-")[0].upper()
RESOURCES = (274_080, 548_160, 2520, 912)  # LUTs, flip-flops, multipliers, block RAMs
TOOLS_VERSION = "2023.2"  # of Vivado and Vitis: the only one that ADI's design accepts
# ADI's constraints give the transceivers' reference 1.6 ns, and the ADC's clock is half as fast.
# So Vivado holds the logic to this period, which is shorter than the true one.
ADC_PERIOD_NS = 3.2
_RATE_TOLERANCE = 1e-3  # lets a link file give the rate to four digits


def runs_on_daq3(link: LinkConfig) -> bool:
    return math.isclose(link.sample_rate_hz, DAQ3_RATE_HZ, rel_tol=_RATE_TOLERANCE)
