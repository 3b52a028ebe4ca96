"""The dmf network, which predicts taps in a small learned basis, and feedback taps."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from dmf.golden.formats import FEEDBACK_TAPS
from dmf.learn.blocks import band_basis, least_squared_evm
from dmf.learn.layers import Fit, as_tensor, branches, dense_stack, repeatable, stack_arrays, standardiser
from dmf.learn.losses import squared_evm
from dmf.learn.progress import Progress, unseen
from dmf.link.arrays import FloatArray
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

HIDDEN = (64, 64)
BATCH_BLOCKS = 128
LEARNING_RATE = 1e-2
WEIGHT_DECAY = 0.2
_BASIS_RATE_SHARE = 0.1
_WARM_UP_STEPS = 100
_WHITENING_FLOOR = 0.01
_ENERGY_WEIGHT = 0.01
_OUTPUT_MULTIPLE = 16  # leaves hls4ml a good choice of reuse factors


def coefficient_count(link: LinkConfig) -> int:
    """For each branch: a little over the two for each symbol of span that the signal has room for."""
    outputs = 2 * (2 * link.span_symbols + FEEDBACK_TAPS)
    return math.ceil(outputs / _OUTPUT_MULTIPLE) * _OUTPUT_MULTIPLE // 2 - FEEDBACK_TAPS


def fit_predictor(
    link: LinkConfig,
    features: FloatArray,
    moments: FloatArray,
    seed: int,
    progress: Progress = unseen,
    hidden: Sequence[int] = HIDDEN,
) -> Fit:
    """Minimises the mean logarithm of the EVM, so that a quiet block counts as much as a noisy one."""
    network, count, steps = standardiser(features), coefficient_count(link), len(features)
    standard = network.standardise(features)
    whitening = _whitening(standard)
    inputs, all_moments = as_tensor(standard @ whitening), as_tensor(moments)
    least = as_tensor(least_squared_evm(moments, feedback=True))
    band = band_basis(link)
    curve = np.empty(steps)
    with repeatable(seed):
        basis = as_tensor(_first_basis(moments[:, : len(band), : len(band)].mean(axis=0), count))
        matched = branches(matched_taps(link) @ band.T) @ torch.linalg.pinv(basis)
        first_output = torch.cat([matched.flatten(), torch.zeros(2 * FEEDBACK_TAPS)])
        stack = dense_stack([features.shape[1], *hidden], first_output)
        parameters = list(stack.parameters())
        groups = [
            {"params": parameters[0::2], "weight_decay": WEIGHT_DECAY},
            {"params": parameters[1::2]},
            {"params": [basis.requires_grad_()], "lr": _BASIS_RATE_SHARE * LEARNING_RATE},
        ]
        optimiser = torch.optim.AdamW(groups, LEARNING_RATE, (0.9, 0.99), weight_decay=0, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        )
        for step in progress(range(steps), steps, "training"):
            batch = torch.randint(len(inputs), (BATCH_BLOCKS,))
            coefficients, feedback = stack(inputs[batch]).split([2 * count, 2 * FEEDBACK_TAPS], dim=1)
            taps = coefficients.reshape(-1, 2, count) @ basis
            errors = squared_evm(all_moments[batch], taps, feedback.view(-1, 2, FEEDBACK_TAPS))
            excess = (errors / least[batch]).log().mean()
            # The EVM leaves the taps' scale free, and the hardware's formats do not.
            energy = (taps.square().sum((1, 2)) / 2).log().square().mean()
            optimiser.zero_grad()
            (excess + _ENERGY_WEIGHT * energy).backward()
            optimiser.step()
            schedule.step()
            curve[step] = math.exp(excess.item() / 2)

    weights, biases = stack_arrays(stack)
    weights[0] = (weights[0] @ whitening.T).astype(np.float32)
    expansion = (basis.detach().numpy() @ band).astype(np.float32)
    return Fit(replace(network, weights=tuple(weights), biases=tuple(biases), basis=expansion), curve)


def _whitening(inputs: FloatArray) -> FloatArray:
    """Decorrelates the features. What tells channels apart is small differences between similar ones."""
    variances, directions = np.linalg.eigh(np.cov(inputs.T))
    return directions / np.sqrt(variances + _WHITENING_FLOOR)


def _first_basis(covariance: FloatArray, count: int) -> FloatArray:
    """The windows' leading eigenvectors, the weak ones lengthened so that all learn at a like pace."""
    powers, directions = np.linalg.eigh(covariance)
    rows = 0.3 * directions.T[::-1] * (powers[::-1, None] / powers[-1]) ** -0.25
    return np.pad(rows[:count], ((0, max(0, count - len(rows))), (0, 0)))
