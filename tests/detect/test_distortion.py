"""Cancelling distortion, on links that share no code with the product's simulator."""

from functools import partial

import numpy as np
import pytest
from scipy import signal

import dmf
from dmf.link.playback import Playback
from tests.bench import DAQ3_HZ, PAPER, Band, evm, paper_capture, square_qam
from tests.receivers import receiver
from tests.upsets import delayed, rows


def slow(wave):
    wave = signal.lfilter(*signal.butter(1, 30e6, fs=DAQ3_HZ), wave)
    return wave / wave.std()


LINKS = {
    "squared after a pole": lambda wave, size: slow(wave) - 0.12 * size * slow(wave) ** 2,
    "saturated before one": lambda wave, size: slow(np.tanh((0.01 + 0.6 * size) * wave)),
    "clipped": lambda wave, size: slow(wave.clip(-1.9 / (size + 0.01), 1.9 / (size + 0.01))),
}


def capture_of(kind, size, count=10_000, band=PAPER, seed=0):
    rng = np.random.default_rng(seed)
    symbols = square_qam(64, count + 120, rng)
    return band.noisy(LINKS[kind](band.send(symbols), size), 33, rng), symbols[100:-20]


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("band", [PAPER, Band(flipped=True), Band(rate_hz=2e9)])
def test_the_evm_is_near_that_of_the_same_link_with_no_distortion(kind, band):
    (clean, _), (capture, sent) = (capture_of(kind, size, band=band) for size in (0, 1))
    decode = partial(receiver("dmf", 64).receive, known=sent[:64], rate_hz=band.rate_hz)
    twin, result = decode(clean), decode(capture)
    assert twin.distortion_dbc is None
    assert 0.97 < evm(result.symbols, sent) / evm(twin.symbols, sent) < 1.12
    linear = evm(receiver("rls", 64).receive(capture, sent[:64], band.rate_hz).symbols, sent)
    removed_db = 10 * np.log10((linear**2 - evm(result.symbols, sent) ** 2) / 1e4)
    assert result.distortion_dbc == pytest.approx(removed_db, abs=2.5)


def test_a_running_carrier_is_cancelled_too():
    capture, sent = capture_of("squared after a pole", 1, band=Band(running=True))
    assert evm(receiver("dmf", 64).receive(capture, sent[:64]).symbols, sent) < 2.7


@pytest.mark.parametrize("esn0_db", [6, 9, 12, 22])
@pytest.mark.parametrize("cutoff", [0.4, 0.5])
def test_a_shut_eye_is_not_fitted_to_its_own_wrong_decisions(cutoff, esn0_db):
    capture, sent = paper_capture(0, 64, cutoff, esn0_db + 6, count=10_000)
    assert receiver("dmf", 64).receive(capture, sent).distortion_dbc is None


@pytest.mark.parametrize("seed", range(8))
def test_noise_is_never_taken_for_distortion(seed):
    qam, cutoff, esn0_db = [(4, 0.5, 14), (16, 0.6, 17), (64, 0.9, 12), (64, 0.6, 40)][seed % 4]
    capture, sent = paper_capture(seed, qam, cutoff, esn0_db, count=10_000)
    if seed > 3:  # spiky noise
        capture += 3 * np.random.default_rng(seed).standard_t(3, len(capture)) * 10 ** (-esn0_db / 20)
    assert receiver("dmf", qam).receive(capture, sent[:64]).distortion_dbc is None


def test_a_stream_is_followed_as_distortion_comes_grows_and_goes_and_chunking_changes_nothing():
    rng, count = np.random.default_rng(1), 260_000
    symbols = square_qam(16, count + 120, rng)
    wave, sent = slow(PAPER.send(symbols, ppm=30)), symbols[100:-20]
    sizes = np.interp(np.arange(len(wave)) / 24, [30_000, 150_000, 190_000, 210_000], [0, 0.14, 0.14, 0])
    capture = PAPER.noisy(wave - sizes * wave**2, 30, rng)
    whole = receiver("dmf", 16).receive(capture, sent[:64]).symbols
    evms = np.array([evm(whole[at:], sent[at : at + 10_000]) for at in range(0, count, 10_000)])
    assert evms[15:19].max() < 1.12 * evms[0] > evms[-1]
    assert evms.max() < 2.3 * evms[0]  # with no canceller it reaches 2.8
    stream = receiver("dmf", 16).stream(sent[:64])
    pieces = [stream.push(chunk) for chunk in np.array_split(capture, 77)]
    np.testing.assert_array_equal(np.concatenate([*pieces, stream.finish()]), whole)


def test_cancelling_goes_on_through_a_dropout_and_a_new_lock():
    rng = np.random.default_rng(2)
    frame = square_qam(16, 10_000, rng)
    wave = LINKS["squared after a pole"](PAPER.send(np.tile(frame, 7)[10_000 - 200 :]), 1)
    wave[rows(25_000, 3000)] = 0
    wave[rows(28_000)] = -delayed(wave, 5)[rows(28_000)]
    result = receiver("dmf", 16).receive(PAPER.noisy(wave, 30, rng), frame)
    assert result.frames["evm_percent"][[0, 1, 3, 4, 5]].max() < 3.8  # 8 with no canceller


def test_bands_are_cleared_of_one_anothers_distortion():
    bands = [Band(1e9, 50e6, carrier_hz, 0.2, 12) for carrier_hz in (35e6, 100e6, 165e6)]
    link = dmf.LinkConfig.from_dict(
        {"sample_rate_hz": 1e9, "symbol_rate_hz": 50e6, "roll_off": 0.2, "span_symbols": 12, "qam": 16}
        | {"bands": [{"carrier_hz": band.carrier_hz} for band in bands]}
    )
    rng = np.random.default_rng(3)
    sent = [square_qam(16, 12_000, rng) for _ in bands]
    wave = sum(band.send(symbols) for band, symbols in zip(bands, sent, strict=True)) / np.sqrt(3)
    known = [symbols[start:][:10_000] for symbols, start in zip(sent, (100, 300, 200), strict=True)]

    def evms(wave):
        capture = bands[0].noisy(signal.lfilter([0.6], [1, -0.4], wave), 36, np.random.default_rng(4))
        return capture, np.array(
            [band.evm_percent for band in dmf.Receiver(link).receive_bands(capture, known)]
        )

    (_, clean), (capture, joint) = evms(wave), evms(wave - 0.07 * wave**2 - 0.02 * (wave**3 - 3 * wave))
    assert (joint < 1.15 * clean).all()
    assert dmf.Receiver(link).receive(capture, known[1], band=1).evm_percent > 2 * joint[1]


@pytest.mark.parametrize(("kind", "most"), [("squared after a pole", 0.5), ("saturated before one", 0.6)])
def test_the_volterra_baseline_removes_most_of_it(kind, most):
    capture, sent = capture_of(kind, 1)
    rls, volterra = (
        evm(receiver(name, 64).receive(capture, sent[:64]).symbols, sent) for name in ("rls", "volterra")
    )
    assert volterra < most * rls


def test_a_loud_preamble_that_is_distorted_more_than_its_payload_is_not_refused():
    link = dmf.LinkConfig.from_dict(
        {"sample_rate_hz": 250e6, "symbol_rate_hz": 12.5e6, "roll_off": 0.2, "span_symbols": 12, "qam": 16}
        | {"frame_symbols": 2500, "bands": [{"carrier_hz": 9e6 + 15e6 * number} for number in range(5)]}
    )
    simulator = dmf.Simulator(link, esn0_db=32, optics=dmf.Optics(source="led", drive=0.65))
    bands = dmf.Receiver(link).receive_bands(Playback(simulator).read())
    assert max(band.evm_percent for band in bands) < 7
