"""The simulator's light sources, fading and converters."""

import numpy as np
import pytest

import dmf
from dmf.link.emitter import Emitter
from dmf.link.optics import NOMINAL_DRIVE, Optics
from dmf.link.playback import Playback
from dmf.link.propagation import Fading, eddy_counts

LINK = dmf.LinkConfig(qam=16)


def harmonics(optics, cycles, count=6000):
    """The amplitudes at one, two and three times a unit tone's frequency."""
    tone = np.sin(2 * np.pi * cycles * np.arange(count) / count).astype(np.float32)
    light = dmf.Simulator(LINK, esn0_db=np.inf, optics=optics).send(tone, count, 0)
    return np.abs(np.fft.rfft(light))[cycles * np.arange(1, 4)] * 2 / count


def test_an_led_is_one_pole_and_a_laser_rings_when_driven_gently():
    cycles_at_corner = round(6000 * 37e6 / LINK.working_rate_hz)
    for source, at_corner in (("led", 2**-0.5), ("laser", 1.22)):
        optics = Optics(source=source, drive=0.01, source_bandwidth_hz=37e6)
        gains = [harmonics(optics, cycles)[0] * NOMINAL_DRIVE / 0.01 for cycles in (2, cycles_at_corner)]
        assert gains == pytest.approx([1, at_corner], rel=0.02)


@pytest.mark.parametrize("source", ["led", "laser"])
def test_the_second_harmonic_grows_with_the_drive_and_the_saturation(source):
    def share(**settings):
        first, second, _ = harmonics(Optics(source=source, **settings), 100)
        return second / first

    assert share(drive=0.2) == pytest.approx(2 * share(drive=0.1), rel=0.03)
    assert share(drive=0.2, saturation=3) > 1.5 * share(drive=0.2)


@pytest.mark.parametrize("source", ["led", "laser"])
@pytest.mark.parametrize("bandwidth_hz", [1e5, 5e7, 1e12])
def test_a_source_stays_finite_at_any_drive_and_may_be_fed_in_pieces(source, bandwidth_hz):
    wave = np.random.default_rng(0).normal(size=5000).astype(np.float32)
    whole, pieces = (Emitter(Optics(None, source, 3, bandwidth_hz, 0), 80e6, 1e9) for _ in range(2))
    light = whole.push(wave)
    assert np.isfinite(light).all()
    assert light.min() >= -1 / NOMINAL_DRIVE - 1e-3
    np.testing.assert_allclose(
        np.concatenate([pieces.push(part) for part in np.split(wave, 5)]), light, rtol=1e-3, atol=1e-3
    )


@pytest.mark.parametrize(
    ("kind", "variance"), [("log-normal", 0.2), ("gamma-gamma", 0.5), ("gamma-gamma", 3)]
)
def test_fading_has_unit_mean_its_textbook_scintillation_and_its_coherence_time(kind, variance):
    optics, (alpha, beta) = Optics(fading=kind, turbulence=variance, coherence_s=1), eddy_counts(variance)
    draws = np.array(
        [Fading(optics, np.random.default_rng(seed)).irradiance(0, 2000, 4) for seed in range(30)]
    )
    index = np.expm1(variance) if kind == "log-normal" else 1 / alpha + 1 / beta + 1 / alpha / beta
    assert (draws.mean(), draws.var()) == pytest.approx((1, index), rel=0.08)
    logs = np.log(draws)
    assert np.corrcoef(logs[:, 4:].ravel(), logs[:, :-4].ravel())[0, 1] == pytest.approx(1 / np.e, abs=0.05)


def test_a_converter_has_its_levels_and_clipping_its_peak():
    loop = dmf.modulate(LINK, dmf.frame_symbols(LINK))
    coarse = dmf.Simulator(LINK, esn0_db=15, optics=Optics(adc_bits=3)).send(loop, len(loop))
    clipped = dmf.Simulator(LINK, esn0_db=np.inf, optics=Optics(clip=1.5)).send(loop, len(loop), 0)
    assert len(np.unique(coarse)) == 8
    assert np.abs(clipped).max() == pytest.approx(1.5, abs=1e-3)


@pytest.mark.parametrize("link", [LINK, dmf.LinkConfig(1e9, 250e6, 170e6, qam=16)])
def test_a_long_capture_is_distorted_as_a_loop_is(link):
    simulator = dmf.Simulator(link, esn0_db=30, clock_ppm=20, optics=Optics(source="led", drive=0.6))
    loop = dmf.modulate(link, dmf.frame_symbols(link))
    looped = dmf.Receiver(link).receive(simulator.send(loop, 2 * len(loop), -2000))
    played = dmf.Receiver(link).receive(
        Playback(simulator, 5, 2 * link.sample_rate_hz).read(), rate_hz=2 * link.sample_rate_hz
    )
    assert played.distortion_dbc == pytest.approx(looped.distortion_dbc, abs=0.5)
    assert played.evm_percent == pytest.approx(looped.evm_percent, rel=0.05)


@pytest.mark.parametrize(
    "settings",
    [{"source": "lamp"}, {"drive": 0}, {"drive": float("nan")}, {"adc_bits": 1}, {"fading": "rain"}],
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(dmf.DmfError, match=next(iter(settings))):
        Optics(**settings)
