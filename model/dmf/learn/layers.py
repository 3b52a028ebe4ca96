"""What both networks share: standardised inputs, dense layers in torch, and the way back to NumPy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.network.inference import Network

_CONSTANT = 1e-6  # a feature that varies by less than this share of its size varies only by rounding


@dataclass(frozen=True, eq=False)
class Fit:
    """`curve` holds, for each step, the EVM over that of the best taps for the blocks seen."""

    network: Network
    curve: FloatArray


@contextmanager
def repeatable(seed: int) -> Iterator[None]:
    """Seeded and on one thread, which is quickest for layers this small. The caller's state is restored."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)


def standardiser(features: FloatArray) -> Network:
    """A network with no layers yet, whose inputs have zero mean and unit variance over `features`."""
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    varies = deviation > _CONSTANT * np.abs(mean)
    return Network(mean, np.divide(1, deviation, out=np.zeros_like(mean), where=varies), (), ())


def dense_stack(sizes: Sequence[int], first_output: Tensor) -> nn.Sequential:
    """Layers from `sizes[0]` inputs through the hidden sizes, which start by giving `first_output`."""
    hidden = [module for shape in pairwise(sizes) for module in (nn.Linear(*shape), nn.ReLU())]
    last = nn.Linear(sizes[-1], len(first_output))
    last.weight.data.zero_()
    last.bias.data.copy_(first_output)
    return nn.Sequential(*hidden, last)


def stack_arrays(stack: nn.Sequential) -> tuple[list[FloatArray], list[FloatArray]]:
    """Each layer's weights, and each layer's biases."""
    arrays = [parameter.detach().numpy() for parameter in stack.parameters()]
    return arrays[0::2], arrays[1::2]


def as_tensor(values: ArrayLike) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def branches(taps: ComplexArray) -> Tensor:
    """Shape (..., 2, taps): I, then Q."""
    return as_tensor(np.stack([taps.real, taps.imag], axis=-2))
