"""The dmf network, which predicts taps in a small learned basis, and feedback taps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from dmf.dsp.arrays import FloatArray
from dmf.golden.formats import FEEDBACK_TAPS
from dmf.learn.blocks import Blocks, band_basis, least_squared_evm
from dmf.learn.layers import Fit, as_tensor, branches, dense_stack, repeatable, stack_arrays, standardiser
from dmf.learn.losses import squared_evm
from dmf.learn.progress import Progress, unseen
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

HIDDEN = (64, 64)
BATCH_BLOCKS = 256
LEARNING_RATE = 2e-2
WEIGHT_DECAY = 0.1
EMPHASIS = 2  # an emphasised block is drawn this many times as often as another
JITTER = 0.1  # and its features are shaken by this share of their spread, to leave a margin round its channel
_STEPS_PER_ROOT_BLOCK = 50
_BASIS_RATE_SHARE = 0.1
_WARM_UP_STEPS = 100
_WHITENING_FLOOR = 0.01
_MISS = 1.05  # in squared EVM, over the oracle's
_MISS_WEIGHT = 0.6
_ENERGY_WEIGHT = 0.01
_OUTPUT_MULTIPLE = 16  # leaves hls4ml a good choice of reuse factors


def coefficient_count(link: LinkConfig) -> int:
    """For each branch: a little over the two for each symbol of span that the signal has room for."""
    outputs = 2 * (2 * link.span_symbols + FEEDBACK_TAPS)
    return math.ceil(outputs / _OUTPUT_MULTIPLE) * _OUTPUT_MULTIPLE // 2 - FEEDBACK_TAPS


def fit_predictor(
    link: LinkConfig, blocks: Blocks, seed: int, progress: Progress = unseen, hidden: Sequence[int] = HIDDEN
) -> Fit:
    """Minimises the mean logarithm of the EVM, so that a quiet block counts as much as a noisy one."""
    network, count, band = standardiser(blocks.features), coefficient_count(link), band_basis(link)
    standard = network.standardise(blocks.features)
    whitening = _whitening(standard)
    inputs, moments = as_tensor(standard @ whitening), as_tensor(blocks.moments)
    least, emphasised = as_tensor(least_squared_evm(blocks.moments, True)), as_tensor(blocks.emphasised)
    chances, jitter = 1 + (EMPHASIS - 1) * emphasised, JITTER * emphasised[:, None] * inputs.std(0)
    steps, batch_size = round(_STEPS_PER_ROOT_BLOCK * math.sqrt(len(blocks))), min(BATCH_BLOCKS, len(blocks))
    curve = np.empty(steps)
    with repeatable(seed):
        basis = as_tensor(_first_basis(blocks.moments[:, : len(band), : len(band)].mean(axis=0), count))
        matched = branches(matched_taps(link) @ band.T) @ torch.linalg.pinv(basis)
        first_output = torch.cat([matched.flatten(), torch.zeros(2 * FEEDBACK_TAPS)])
        stack = dense_stack([inputs.shape[1], *hidden], first_output)
        schedule = _schedule(stack, basis.requires_grad_(), steps)
        for step in progress(range(steps), steps, "training"):
            batch = torch.multinomial(chances, batch_size, replacement=True)
            outputs = stack(inputs[batch] + jitter[batch] * torch.randn(batch_size, inputs.shape[1]))
            taps = outputs[:, : 2 * count].reshape(-1, 2, count) @ basis
            feedback = outputs[:, 2 * count :].view(-1, 2, FEEDBACK_TAPS)
            excess = squared_evm(moments.index_select(0, batch), taps, feedback) / least[batch]
            # A logarithm forgives the odd bad miss, which the emphasised channels cannot afford.
            misses = _MISS_WEIGHT * min(1, 2 * step / steps) * emphasised[batch] * (excess - _MISS).relu()
            # The EVM leaves the taps' scale free, and the hardware's formats do not.
            energy = _ENERGY_WEIGHT * (taps.square().sum((1, 2)) / 2).log().square()
            schedule.optimizer.zero_grad()
            (excess.log() + misses + energy).mean().backward()
            schedule.optimizer.step()
            schedule.step()
            curve[step] = math.exp(excess.log().mean().item() / 2)

    weights, biases = stack_arrays(stack)
    weights[0] = (weights[0] @ whitening.T).astype(np.float32)
    expansion = (basis.detach().numpy() @ band).astype(np.float32)
    return Fit(replace(network, weights=tuple(weights), biases=tuple(biases), basis=expansion), curve)


def _schedule(stack: nn.Sequential, basis: Tensor, steps: int) -> LambdaLR:
    """AdamW, with a rate that rises briefly and then falls in a straight line to zero."""
    parameters = list(stack.parameters())
    groups: list[dict[str, Any]] = [
        {"params": parameters[0::2], "weight_decay": WEIGHT_DECAY},
        {"params": parameters[1::2]},
        {"params": [basis], "lr": _BASIS_RATE_SHARE * LEARNING_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, LEARNING_RATE, (0.9, 0.99), weight_decay=0, fused=True)
    return LambdaLR(optimiser, lambda step: min((step + 1) / _WARM_UP_STEPS, 1 - step / steps))


def _whitening(inputs: FloatArray) -> FloatArray:
    """Decorrelates the features. What tells channels apart is small differences between similar ones."""
    variances, directions = np.linalg.eigh(np.cov(inputs.T))
    return directions / np.sqrt(variances + _WHITENING_FLOOR)


def _first_basis(covariance: FloatArray, count: int) -> FloatArray:
    """The windows' leading eigenvectors, the weak ones lengthened so that all learn at a like pace."""
    powers, directions = np.linalg.eigh(covariance)
    rows = 0.3 * directions.T[::-1] * (powers[::-1, None] / powers[-1]) ** -0.25
    return np.pad(rows[:count], ((0, max(0, count - len(rows))), (0, 0)))
