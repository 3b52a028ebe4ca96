import numpy as np
import pytest
import torch

from dmf import LinkConfig, NoFrameError, Simulator, band_limit, modulate
from dmf.learn.blocks import band_basis, least_squared_evm, measure_block
from dmf.learn.layers import as_tensor, branches
from dmf.learn.losses import roughness, squared_evm
from dmf.link.filters import windows
from dmf.link.pulse import matched_taps
from dmf.link.qam import random_symbols
from dmf.sweep.oracles import oracles

LINK = LinkConfig(qam=16)
SENT = random_symbols(LINK, 10_000, np.random.default_rng(0))
LOOP = modulate(LINK, SENT)


def captured(start=0.0, waveform=LOOP):
    return Simulator(LINK, band_limit(LINK, 0.6), 25).send(waveform, len(waveform), start)


@pytest.mark.parametrize("link", [LINK, LinkConfig(2e9, 5e8, 3.5e8), LinkConfig(carrier_hz=3e8)])
def test_the_basis_is_orthonormal_and_holds_the_cmf(link):
    basis, taps = band_basis(link), matched_taps(link)
    assert basis @ basis.T == pytest.approx(np.eye(len(basis)), abs=1e-9)
    assert np.linalg.norm(taps @ basis.T) == pytest.approx(np.linalg.norm(taps), rel=1e-3)


def test_the_loss_on_moments_is_the_evm_of_running_the_filter():
    rng = np.random.default_rng(1)
    capture = captured(start=50)
    coefficients = matched_taps(LINK) @ band_basis(LINK).T + rng.normal(0, 0.02, 64).view(complex)
    feedback = rng.normal(0, 0.2, 12).view(complex)
    outputs = windows(LINK, capture, 0, 9000) @ (coefficients @ band_basis(LINK))
    wanted = (SENT + sum(tap * np.roll(SENT, lag) for lag, tap in enumerate(feedback, 1)))[:9000]
    direct = np.mean(np.abs(outputs * np.vdot(outputs, wanted) / np.vdot(outputs, outputs) - wanted) ** 2)

    moments = as_tensor(measure_block(LINK, capture, SENT, 9000).moments)
    for gain in (1, 3j):
        loss = squared_evm(moments, branches(gain * coefficients[None]), branches(feedback[None]))
        assert loss.item() == pytest.approx(direct, rel=0.01)


@pytest.mark.parametrize("start", [0, 49.5, 50.25, 100_000.7, 239_990])
def test_moments_give_the_oracles_wherever_the_capture_starts(start):
    moments = measure_block(LINK, 900 * captured(start) + 40, SENT, 10_000).moments
    best = oracles(LINK, np.tile(captured(-200), 2), SENT)
    for name, feedback in (("linear", False), ("feedback", True)):
        ours = 100 * np.sqrt(least_squared_evm(moments, feedback)[0])
        assert ours == pytest.approx(best.evm_percent(name), rel=0.03)


OTHER = captured(waveform=modulate(LINK, SENT[::-1]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: OTHER, "what was just sent"),
        (lambda x: np.r_[x[:200_000], OTHER[200_000:]], "breaks off"),
        (lambda x: np.r_[np.delete(x, np.s_[150_000:150_008]), x[:8]], "breaks off"),
        (lambda x: np.r_[x[:90_000], np.zeros(5000), x[95_000:]], "breaks off"),
        (lambda x: np.full_like(x, 5), "silent"),
        (lambda x: np.r_[x[1:], np.nan], "silent"),
        (lambda x: x[:-24], "cut short"),
    ],
)
def test_stale_and_broken_captures_are_refused(spoil, message):
    with pytest.raises(NoFrameError, match=message):
        measure_block(LINK, spoil(captured()), SENT, 2500)


def test_roughness_is_equations_23_to_25():
    taps = torch.tensor([[[0.0, 1, 0, 0], [0, 1, 2, 3]]])
    assert roughness(taps).item() == pytest.approx(1e-3 * (2 + 3) + 1e-4 * (4 + 1))
