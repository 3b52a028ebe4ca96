"""The least Es/N0 at which a receiver keeps under the FEC limit."""

import math
from dataclasses import replace

from dmf.link.simulator import Simulator
from dmf.measure.bounds import matched_filter_esn0_db
from dmf.measure.score import LOST_BER
from dmf.sweep.rows import Scorer
from dmf.sweep.trials import Simulated

HIGHEST_DB = 60.0  # more than any optical link has
_FIRST_STEP_DB, _LAST_STEP_DB = 4.0, 0.5
_ROUGH_FRAMES = 3


def sensitivity_db(simulator: Simulator, scorer: Scorer, frames: int) -> float | None:
    """For the scorer's one receiver, on that many frames at the last two points, or None for never."""
    limit = scorer.fec.limit

    def ber(esn0_db: float, count: int = min(frames, _ROUGH_FRAMES)) -> float:
        taken = Simulated({}, replace(simulator, esn0_db=esn0_db), count).take()
        (row,) = scorer.rows(taken.link, taken.capture)
        return max(row["ber"], 0.5 / row["bits"]) if row["bits"] else LOST_BER

    low, step = (
        matched_filter_esn0_db(simulator.link, simulator.channel, limit) - _LAST_STEP_DB,
        _FIRST_STEP_DB,
    )
    while step >= _LAST_STEP_DB:
        if low > HIGHEST_DB:
            return None
        low, step = (low + step, step) if ber(low + step) > limit else (low, step / 2)
    worse, better = ber(low, frames), ber(low + _LAST_STEP_DB, frames)
    share = math.log(worse / limit) / math.log(worse / better) if worse > better else 1
    return low + _LAST_STEP_DB * share
