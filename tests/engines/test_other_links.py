"""Links and transmitters that are not the paper's."""

import numpy as np
import pytest
from scipy import signal

import dmf
from dmf.link.qam import constellation
from tests.bench import PAPER, Band, evm, paper_capture, square_qam


def link_of(band, **keys):
    return dmf.LinkConfig(band.rate_hz, band.baud, band.carrier_hz, band.roll_off, band.span, **keys)


def through_a_pole(band, waveform, corner_hz):
    return signal.lfilter(*signal.butter(1, corner_hz, fs=band.rate_hz), waveform)


@pytest.mark.parametrize(
    ("band", "qam", "esn0_db"),
    [
        (Band(2e9, 500e6, 320e6), 64, 32),
        (Band(2e9, 500e6, 500e6, running=True), 64, 32),
        (Band(2e9, 500e6, 275e6, roll_off=0.1, span=16), 256, 36),
        (Band(1e9, 200e6, 125e6), 16, 28),
        (Band(1.5e9, 500e6, 375e6, roll_off=0.35), 16, 28),
        (Band(2.5e9, 370e6, 260e6, roll_off=0.2, span=10), 16, 28),
        (Band(5e9, 50e6, 900e6, roll_off=0.5, span=5), 16, 28),
        (Band(flipped=True), 16, 28),
        (Band(running=True), 16, 28),
        (Band(2.5e9, 370e6, 260e6, flipped=True, running=True), 64, 32),
        (Band(1e9, 100e6, 100.1e6, running=True), 64, 32),
    ],
    ids=str,
)
@pytest.mark.parametrize("ppm", [0, 100])
def test_any_link_reaches_the_oracle(band, qam, esn0_db, ppm):
    def capture(ppm):
        wave = through_a_pole(band, band.send(symbols, ppm), band.carrier_hz)
        return band.noisy(wave, esn0_db, np.random.default_rng(1))

    symbols = square_qam(qam, 6100, np.random.default_rng(0))
    sent = symbols[50:-50]
    result = dmf.Receiver(link_of(band, qam=qam)).receive(capture(ppm), sent[:64])
    assert evm(result.symbols, sent) < 1.1 * band.oracle_evm(capture(0), sent, 50)
    notes = " ".join(result.notes)
    assert ("flipped" in notes) == band.flipped
    assert ("runs on" in notes) == (band.running and band.carrier_hz != band.baud)
    assert ("from the CMF" in notes) == (band.baud != PAPER.baud)


@pytest.mark.parametrize("kind", ["paper", "cmf", "lms", "rls"])
def test_every_receiver_undoes_a_flipped_q_and_a_running_carrier(kind):
    capture, sent = paper_capture(2, cutoff=0.8, band=Band(flipped=True, running=True))
    result = dmf.Receiver(kind=kind).receive(capture, sent)
    assert (result.bit_errors, len(result.notes) >= 2) == (0, True)


STAR = tuple(radius * np.exp(1j * np.pi / 4 * (k + radius / 3)) for radius in (1, 2) for k in range(8))


@pytest.mark.parametrize(
    "keys", [{"qam": 8}, {"qam": 32}, {"qam": 128}, {"constellation": STAR}, {"constellation": (1, -1)}]
)
def test_other_constellations_decode(keys):
    link, rng = dmf.LinkConfig(**keys), np.random.default_rng(3)
    sent = rng.choice(constellation(link), 3000)
    result = dmf.Receiver(link).receive(PAPER.noisy(PAPER.limited(PAPER.send(sent), 0.7), 36, rng), 7 * sent)
    assert (result.bit_errors, result.bits) == (0, link.bits_per_symbol * (3000 - 64))
    assert result.evm_percent < 2.5


def test_three_bands_each_reach_their_oracle():
    rng = np.random.default_rng(4)
    bands = [Band(2e9, 100e6, carrier_hz, 0.2, 10) for carrier_hz in (60e6, 180e6, 300e6)]
    orders = (64, 16, 4)
    symbols = [square_qam(qam, 6100, rng) for qam in orders]
    wave = sum(band.send(sent) for band, sent in zip(bands, symbols, strict=True))
    capture = bands[0].noisy(through_a_pole(bands[0], wave, 120e6), 32, rng)
    link = dmf.LinkConfig(
        2e9, bands=tuple(link_of(band, qam=qam) for band, qam in zip(bands, orders, strict=True))
    )
    results = dmf.Receiver(link).receive_bands(capture, [sent[50:114] for sent in symbols])
    for band, sent, result in zip(bands, symbols, results, strict=True):
        assert evm(result.symbols, sent[50:-50]) < 1.1 * band.oracle_evm(capture, sent[50:-50], 50)


@pytest.mark.parametrize("kind", ["dmf", "paper"])
@pytest.mark.parametrize(
    ("first", "count"), [(500, 2000), (20, 2900), (2000, 1040), (2000, 1500), (2990, 700)]
)
def test_a_loop_decodes_wherever_the_capture_starts(kind, first, count):
    rng = np.random.default_rng(5)
    loop = square_qam(4, 3000, rng)
    capture = PAPER.noisy(PAPER.limited(PAPER.send(np.tile(loop, 2)), 0.7), 25, rng)
    result = dmf.Receiver(kind=kind).receive(capture[24 * first :][: 24 * count], loop)
    assert result.first_symbol in ((0,) if first + count > 3200 else (first, first + 1))
    assert result.bits > 600
    expected = np.resize(np.roll(loop, -result.first_symbol), len(result.symbols))
    assert np.abs(result.symbols - expected).max() < 0.5


@pytest.mark.parametrize("rate_hz", [250e6, 1e9, 2.5e9])
def test_a_capture_at_another_rate_is_resampled(rate_hz):
    band, rng = Band(rate_hz), np.random.default_rng(6)
    sent = square_qam(16, 3000, rng)
    result = dmf.Receiver(dmf.LinkConfig(qam=16)).receive(band.noisy(band.send(sent), 25, rng), sent, rate_hz)
    assert result.evm_percent == pytest.approx(100 * 10 ** (-25 / 20), rel=0.04)


def test_short_symbols_are_timed_finely_enough_for_a_very_quiet_link():
    band, rng = Band(2e9, 500e6, 275e6, roll_off=0.1, span=16), np.random.default_rng(0)
    symbols = square_qam(256, 20_100, rng)
    capture = band.noisy(band.send(symbols), 50, rng)
    assert dmf.Receiver(link_of(band, qam=256)).receive(capture, symbols[50:-50]).evm_percent < 0.37
