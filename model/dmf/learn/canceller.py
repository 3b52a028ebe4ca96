"""Training the core's canceller in torch, and measuring it on symbols that were held out.

The network reads the core's first decisions, wrong ones included, and so learns which patterns the distortion
turns into errors. It never sees a symbol's noise. What a linear filter could predict is taken out of its
target: that part is the equaliser's, and it changes as the taps do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from dmf.dsp.arrays import ComplexArray, FloatArray, IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.canceller import WEIGHT, CancellerBlock, activations, network_input
from dmf.golden.core.settings import QAM_ORDERS, symbol_scale, symbol_values
from dmf.golden.geometry import check_link
from dmf.learn.core_runs import Recording, Run, core_runs
from dmf.learn.layers import as_tensor, repeatable
from dmf.learn.progress import Progress, unseen
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.slicer import nearest_points
from dmf.measure.quality import bit_errors, evm_percent
from dmf.network.canceller import Canceller

FEWEST_PATTERNS = 2000  # different runs of decisions to learn from: over three for each weight
LEAST_GAIN = 0.02  # of the EVM. Less than this is no gain, and the weights are left at zero.
_RUNS = 10
_HELD_OUT_SHARE = 5  # one pattern in this many
_STEPS, _BATCH, _LEARNING_RATE = 4000, 1024, 0.02
# The loss is the squared error, plus a smooth step where a decision turns wrong. Both are in units of the
# distance to the decision's edge. On an LED that clips, the step leaves a quarter as many errors.
_WRONG_COST, _STEP_WIDTH = 20, 0.12
_RISKY_ERROR = 0.7  # in those units. Such rows are rare, so they are drawn more often and weigh less.
_RISKY_ODDS = 20
_LINEAR_LAGS = np.arange(-8, 13)
_LAGS = np.arange(d.CANCELLER_LAGS) - d.CANCELLER_LEAD
_LEVEL_RMS = 4.5  # of one axis: near enough at every order to standardise the inputs
_MOST_FITTED = 100_000  # rows, for a least-squares fit
_RIDGE = 1e-6  # of the units' mean power, so that two like units do not get large and opposite weights


@dataclass(frozen=True)
class Gain:
    """On the held-out symbols, of which `symbols` differ. The EVMs are in percent.

    `float_evm` is the network's before it is quantised.
    """

    symbols: int
    evm_before: float
    evm_after: float
    float_evm: float
    ber_before: float
    ber_after: float

    @property
    def is_real(self) -> bool:
        return self.evm_after < (1 - LEAST_GAIN) * self.evm_before

    def __str__(self) -> str:
        figures = (
            f"On {self.symbols:,} held-out symbols, the core's EVM goes from {self.evm_before:.2f}% to "
            f"{self.evm_after:.2f}% ({self.float_evm:.2f}% before quantising), and its BER from "
            f"{self.ber_before:.1e} to {self.ber_after:.1e}."
        )
        if self.is_real:
            return f"{figures} That is a gain of {20 * math.log10(self.evm_before / self.evm_after):.1f} dB."
        return f"{figures} There is no gain: it found no distortion to cancel. Its weights are zero."


@dataclass(frozen=True)
class _Examples:
    """`levels` has shape (rows, lags, 2), and `distortion` (rows, 2), in the slicer's codes."""

    levels: IntArray
    distortion: FloatArray


def train_canceller(
    link: LinkConfig,
    recordings: Sequence[Recording],
    seed: int = 0,
    progress: Progress = unseen,
    steps: int = _STEPS,
) -> tuple[Canceller, Gain]:
    check_link(link)
    runs_each = math.ceil(_RUNS / len(recordings))
    played = progress(recordings, len(recordings), "playing the core")
    runs = [run for recording in played for run in core_runs(link, recording, runs_each) if len(run.rows)]
    patterns = [_patterns(_windows(link, run.sent, run.rows)) for run in runs]
    held_out = [each % _HELD_OUT_SHARE == 0 for each in patterns]
    _check_variety(link, patterns)

    parts = [_examples(link, run, run.rows[~held]) for run, held in zip(runs, held_out, strict=True)]
    examples = _Examples(*map(np.concatenate, zip(*((p.levels, p.distortion) for p in parts), strict=True)))
    with repeatable(seed):
        network = _fit(link, examples, steps, progress)
    weights = _quantised(network, examples)
    different = len(
        np.unique(np.concatenate([each[held] for each, held in zip(patterns, held_out, strict=True)]))
    )
    gain = Gain(different, *_measured(link, network, weights, runs, held_out))
    return Canceller(link, weights * gain.is_real), gain


def _windows(link: LinkConfig, symbols: ComplexArray, rows: IntArray) -> IntArray:
    """The levels of the decisions around each row, the newest first: shape (rows, lags, 2)."""
    levels = nearest_points(link, symbols) * symbol_scale(link.qam) / 2**d.LEVEL_SHIFT
    return np.rint(np.stack([levels.real, levels.imag], axis=1)).astype(np.int8)[rows[:, None] - _LAGS]


def _patterns(windows: IntArray) -> IntArray:
    """A hash of each window. Symbols are held out by it, so that none comes back in a later frame or run."""
    mixers = np.random.default_rng(0).integers(1 << 40, size=windows.shape[1:])
    return np.einsum("rla,la->r", windows, mixers) >> 8


def _check_variety(link: LinkConfig, patterns: list[IntArray]) -> None:
    if not patterns:
        raise DmfError(
            f"the core could not follow the signal: too many of its {link.qam}-QAM decisions are wrong, "
            "or the capture is too short. Lower the drive or the QAM order, or raise the received power."
        )
    if (count := len(np.unique(np.concatenate(patterns)))) < FEWEST_PATTERNS:
        raise DmfError(
            f"the core decoded only {count:,} different runs of symbols, and training needs "
            f"{FEWEST_PATTERNS:,}. Give a longer capture of a random payload: 50,000 symbols are ample."
        )


def _examples(link: LinkConfig, run: Run, rows: IntArray) -> _Examples:
    values = symbol_values(run.sliced, link.qam)
    error = (values - run.sent)[rows] * symbol_scale(link.qam)
    error = error.astype(np.complex64)[:, None].view(np.float32)
    around = run.sent.astype(np.complex64)[rows[:, None] - _LINEAR_LAGS].view(np.float32)
    linear = np.linalg.lstsq(around.T @ around, around.T @ error, rcond=None)[0]
    return _Examples(_windows(link, values, rows), error - around @ linear)


class _Network(nn.Module):
    """From decisions' levels to distortion in codes. A unit with no inputs can act as a bias."""

    def __init__(self, units: int, output_rms: float) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(2 * d.CANCELLER_LAGS, units), nn.Linear(units, 2, bias=False)
        self.output_rms = output_rms

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        return self.output(self.hidden(levels.flatten(1) / _LEVEL_RMS).relu()) * self.output_rms


def _fit(link: LinkConfig, examples: _Examples, steps: int, progress: Progress) -> _Network:
    levels, wanted = as_tensor(examples.levels), as_tensor(examples.distortion)
    edge = (8 << d.LEVEL_SHIFT) / math.sqrt(link.qam)
    odds = torch.where(wanted.abs().amax(dim=1, keepdim=True) > _RISKY_ERROR * edge, _RISKY_ODDS, 1.0)
    batches = torch.multinomial(odds[:, 0], steps * _BATCH, replacement=True).view(steps, _BATCH)
    network = _Network(d.dimensions(link).canceller_units, float(wanted.std()) or 1.0)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, steps, pct_start=0.1)
    for batch in progress(batches, steps, "learning"):
        miss = (network(levels[batch]) - wanted[batch]).abs() / edge
        loss = miss.square() + _WRONG_COST * torch.sigmoid((miss - 1) / _STEP_WIDTH)
        optimiser.zero_grad()
        (loss / odds[batch]).mean().backward()
        optimiser.step()
        schedule.step()
    return network.requires_grad_(False)


def _quantised(network: _Network, examples: _Examples) -> IntArray:
    """Each unit is scaled to fill its tables. The output is then fitted again, to the rounded units."""
    levels = examples.levels[:: 1 + len(examples.levels) // _MOST_FITTED]
    inputs = network.hidden.weight.numpy().reshape(-1, d.CANCELLER_LAGS, 2).transpose(1, 0, 2) / _LEVEL_RMS
    offset = int(network_input(levels[0, 0, 0]) - levels[0, 0, 0])
    biases = network.hidden.bias.numpy() - offset * inputs.sum(axis=(0, 2))
    needs = (
        np.abs(inputs).sum(axis=2).max(axis=0) * 7 / (2 ** (d.TABLE_W - 1) - 1),
        np.abs(inputs).max(axis=(0, 2)) * 2**d.TABLE_SHIFT / WEIGHT.highest,
        np.abs(biases) / WEIGHT.highest,
    )
    scales = 1 / np.max(needs, axis=0)
    weights = np.zeros((d.CANCELLER_ROWS, len(biases), 2), np.int64)
    weights[: d.CANCELLER_LAGS] = WEIGHT.quantise(inputs * scales[:, None] * 2**d.TABLE_SHIFT)
    weights[d.BIAS_ROW, :, 0] = WEIGHT.quantise(biases * scales)

    units = activations(weights, levels).astype(float)
    gram = units.T @ units
    gram += _RIDGE * (np.trace(gram) / len(gram) or 1) * np.eye(len(gram))
    outputs = np.linalg.solve(gram, units.T @ network(as_tensor(levels)).numpy())
    weights[d.OUTPUT_ROW] = WEIGHT.quantise(outputs * 2**d.CORRECTION_SHIFT)
    return weights


def _measured(
    link: LinkConfig, network: _Network, weights: IntArray, runs: list[Run], held_out: list[IntArray]
) -> list[float]:
    """The EVMs and BERs of `Gain`. Both forms read the core's first decisions, as the hardware does."""
    columns, scale = [], symbol_scale(link.qam)
    for run, held in zip(runs, held_out, strict=True):
        rows, before = run.rows[held], symbol_values(run.sliced, link.qam)
        block, sliced = CancellerBlock(d.dimensions(link), QAM_ORDERS.index(link.qam)), run.sliced.copy()
        block.load(weights)
        block.push(sliced)
        late = sliced[rows + d.LOOK_AHEAD_SYMBOLS]
        in_float = network(as_tensor(_windows(link, before, rows))).numpy() @ [1, 1j]
        after = (late["output_i"] + 1j * late["output_q"]) / scale
        columns.append((run.sent[rows], before[rows], after, before[rows] - in_float / scale))
    sent, *outputs = map(np.concatenate, zip(*columns, strict=True))
    bers = [bit_errors(link, output, sent) / (len(sent) * link.bits_per_symbol) for output in outputs[:2]]
    return [*(evm_percent(output, sent) for output in outputs), *bers]
