"""Losses on a block's second moments, where the EVM of any filter is a ratio of quadratic forms."""

import torch
from torch import Tensor

from dmf.golden.formats import FEEDBACK_TAPS

FIRST_DIFFERENCE_WEIGHT = 1e-3
SECOND_DIFFERENCE_WEIGHT = 1e-4


def squared_evm(moments: Tensor, coefficients: Tensor, feedback: Tensor | None = None) -> Tensor:
    """Equation 22 for each block, after the best complex gain on the forward filter.

    `moments` is (blocks, n, n), as `Blocks` holds it. `coefficients` (blocks, 2, n - 14) are the I and Q
    taps in the band's basis. `feedback` (blocks, 2, 6) holds real, then imaginary parts.
    """
    count, _, size = coefficients.shape
    if feedback is None:
        feedback = coefficients.new_zeros(count, 2, FEEDBACK_TAPS)
    # The forward filter's target is the symbol plus what the feedback will take away.
    current = torch.tensor([[1.0], [0.0]]).expand(count, 2, 1)
    real, imaginary = torch.cat([current, feedback], 2).unbind(1)
    target = torch.cat([real, -imaginary, imaginary, real], 1).view(count, 2, -1)
    pad = torch.nn.functional.pad
    rows = torch.cat([pad(coefficients, (0, target.shape[2])), pad(target, (size, 0))], 1)
    sums = (rows @ moments @ rows.mT).flatten(1) @ _SUMS
    output_power, target_power, overlap_real, overlap_imaginary = sums.unbind(1)
    return target_power - (overlap_real.square() + overlap_imaginary.square()) / output_power


def roughness(taps: Tensor) -> Tensor:
    """The smoothness terms of equation 25, for taps of shape (blocks, 2, tap_count)."""
    first = taps.diff()
    terms = (FIRST_DIFFERENCE_WEIGHT * first.square().sum((1, 2)), first.diff().square().sum((1, 2)))
    return terms[0] + SECOND_DIFFERENCE_WEIGHT * terms[1]


def _sums() -> Tensor:
    """Picks four sums from the products of (output I, output Q, target I, target Q) with themselves."""
    picks = torch.zeros(4, 4, 4)
    picks[0, 0, 0] = picks[1, 1, 0] = picks[2, 2, 1] = picks[3, 3, 1] = 1
    picks[0, 2, 2] = picks[1, 3, 2] = picks[0, 3, 3] = 1
    picks[1, 2, 3] = -1
    return picks.view(16, 4)


_SUMS = _sums()
