"""The paper's network, trained by the paper's recipe (equations 16 to 25)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from dmf.dsp.arrays import FloatArray
from dmf.learn.blocks import Blocks, band_basis, least_squared_evm
from dmf.learn.layers import Fit, as_tensor, branches, dense_stack, repeatable, stack_arrays, standardiser
from dmf.learn.losses import roughness, squared_evm
from dmf.learn.progress import Progress, unseen
from dmf.link.config import LinkConfig
from dmf.link.pulse import matched_taps

LEARNING_RATE = 1e-3
MOST_HIDDEN = 512


@dataclass(frozen=True)
class Departures:
    """From the recipe as printed, which is `Departures(0, 0, False)` and never settles."""

    settling_share: float = 0.5  # of the epochs: the last ones, over which the learning rate falls to zero
    replayed: int = 63  # earlier blocks that join each fresh one
    logarithm: bool = True  # of each block's loss, so that noisy blocks do not drown quiet ones


ADOPTED = Departures()


def fit_paper(
    link: LinkConfig,
    blocks: Blocks,
    seed: int,
    progress: Progress = unseen,
    hidden: Sequence[int] | None = None,
    departures: Departures = ADOPTED,
) -> Fit:
    """One epoch, which is one step of Adam, for each block in order."""
    features, moments = blocks.features, blocks.moments
    hidden = hidden or [min(1 << (link.tap_count - 1).bit_length(), MOST_HIDDEN)]
    network, epochs = standardiser(features), len(features)
    inputs, all_moments = as_tensor(network.standardise(features)), as_tensor(moments)
    basis, matched = as_tensor(band_basis(link)), branches(matched_taps(link))
    fresh_errors = np.empty(epochs)
    with repeatable(seed):
        stack = dense_stack([features.shape[1], *hidden], torch.zeros(2 * link.tap_count))
        optimiser = torch.optim.Adam(stack.parameters(), LEARNING_RATE, fused=True)
        for epoch in progress(range(epochs), epochs, "training"):
            batch = torch.cat([torch.tensor([epoch]), torch.randint(epoch + 1, (departures.replayed,))])
            # The moments know only the band, so the deformation is kept within it.
            deformation = stack(inputs[batch]).view(len(batch), 2, -1) @ basis.T @ basis
            taps = torch.nn.functional.normalize(matched + deformation, dim=2)
            errors = squared_evm(all_moments[batch], taps @ basis.T)
            fresh_errors[epoch] = errors[0].item()
            if (left := 1 - epoch / epochs) < departures.settling_share:
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * left / departures.settling_share
            optimiser.zero_grad()
            losses = errors + roughness(taps)
            (losses.log() if departures.logarithm else losses).mean().backward()
            optimiser.step()

    weights, biases = stack_arrays(stack)
    weights[-1], biases[-1] = (_within_band(basis.numpy(), last) for last in (weights[-1], biases[-1]))
    curve = np.sqrt(fresh_errors / least_squared_evm(moments, feedback=False))
    return Fit(replace(network, weights=tuple(weights), biases=tuple(biases)), curve)


def _within_band(basis: FloatArray, outputs: FloatArray) -> FloatArray:
    """`outputs`, whose first axis is both branches' taps, with each branch projected onto `basis`."""
    return (basis.T @ (basis @ outputs.reshape(2, basis.shape[1], -1))).reshape(outputs.shape)
