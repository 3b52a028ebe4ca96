from dataclasses import replace

import numpy as np
import pytest
from scipy import fft

import dmf
from dmf.design.plans import SHAPES, Frontier, Layouts
from dmf.design.spectra import Analyser
from dmf.link.config import QAM_ORDERS
from dmf.link.filters import _band_directions
from dmf.link.transmitter import band_gains, make_loop

LINK = dmf.LinkConfig()


def spectra_of(channel, gain=1.0):
    return Analyser(channel).spectra(gain, 100e6)


def test_a_flat_channel_has_shannons_capacity():
    band_hz = 0.45 * LINK.sample_rate_hz
    snr = 10**2.5 * LINK.symbol_rate_hz / band_hz
    assert spectra_of(dmf.simulated_channel(LINK)).capacity_bps() == pytest.approx(
        band_hz * np.log2(1 + snr), 1e-3
    )


@pytest.mark.parametrize("bands", [1, 5])
@pytest.mark.parametrize("seed", range(3))
def test_every_predicted_link_is_valid_under_capacity_and_fits_the_dac(seed, bands):
    rng = np.random.default_rng(seed)
    spectra = spectra_of(
        dmf.simulated_channel(LINK, np.convolve(dmf.band_limit(LINK, 1.5), rng.normal(size=30)))
    )
    goal = dmf.Goal(bands, max_length=int(rng.integers(100_000, 500_000)), multiple=int(rng.choice([8, 48])))
    frontier = Frontier(Layouts(LINK, goal, spectra, SHAPES[0]), QAM_ORDERS if bands > 1 else (16,))
    assert (np.diff(frontier.rates_bps) > 0).all()
    assert (np.diff(frontier.spares_db) < 0).all()
    assert 0.4 < frontier.rate_bps(0) / spectra.capacity_bps() < 1
    for place in rng.integers(len(frontier.rates_bps), size=3):
        link = frontier.link(place)
        assert goal.net_rate_bps(link) == pytest.approx(frontier.rates_bps[place])
        assert make_loop(link, None, goal.max_length, goal.multiple).whole_frames


def test_the_probe_measures_response_coloured_noise_and_no_distortion():
    rng, sent = np.random.default_rng(0), dmf.probe()
    taps = np.convolve(dmf.band_limit(LINK, 1.2), np.r_[1, np.zeros(700), 0.3])
    true = replace(dmf.simulated_channel(LINK, taps), noise_densities=np.geomspace(1e-9, 1e-11, 50))
    measured = dmf.measured_channel(dmf.Capture(true.capture(sent, 1, 4, 0, rng)), sent, LINK.sample_rate_hz)
    found, wanted = spectra_of(measured), spectra_of(true)
    in_band = wanted.frequencies_hz < 110e6
    errors_db = 10 * np.log10(found.snr_hz()[in_band] / wanted.snr_hz()[in_band])
    assert not measured.distorts
    assert abs(errors_db.mean()) < 0.1
    assert errors_db.std() < 0.4


@pytest.mark.parametrize(
    "optics", [dmf.Optics(source="led", drive=0.5), dmf.Optics(clip=1.8)], ids=["led", "clip"]
)
def test_the_probe_predicts_the_distortion_of_another_waveform_at_a_lower_level(optics):
    rng, sent = np.random.default_rng(0), dmf.probe()
    true = dmf.simulated_channel(LINK, dmf.band_limit(LINK, 1.2), 40, optics, (optics.drive,))
    (gain,) = true.gains
    measured = dmf.measured_channel(
        dmf.Capture(true.capture(sent, gain, 4, 0, rng)), sent, LINK.sample_rate_hz
    )
    wave = 0.9 * dmf.modulate(LINK.with_qam(64), dmf.frame_symbols(LINK.with_qam(64)))
    wanted, found = fft.rfft(true.respond(wave, gain))[1:], fft.rfft(measured.respond(wave, 1))[1:]
    delay = int(fft.irfft(np.r_[0, wanted * found.conj()]).argmax())
    found = found * np.exp(-2j * np.pi * delay * fft.rfftfreq(len(wave))[1:])
    linear = fft.rfft(true.respond(0.01 * wave, gain))[1:]

    def unexplained(by):
        """With a gain for each 5 MHz, which takes up a delay of under one sample."""
        ours, theirs = by.reshape(-1, 1000), wanted.reshape(-1, 1000)
        gains = (theirs * ours.conj()).sum(axis=1) / (np.abs(ours) ** 2).sum(axis=1).clip(1e-20)
        return np.linalg.norm(theirs - gains[:, None] * ours)

    assert unexplained(found) < 0.45 * unexplained(linear)


@pytest.mark.parametrize("upset", ["gap", "dropout"])
def test_a_probe_that_is_not_steady_is_refused(upset):
    sent = dmf.probe()
    heard = dmf.simulated_channel(LINK, dmf.band_limit(LINK, 0.7)).capture(
        sent, 1, 3, 0, np.random.default_rng(0)
    )
    heard = (
        np.delete(heard, slice(200_000, 200_100))
        if upset == "gap"
        else heard * (np.arange(len(heard)) // 40_000 != 4)
    )
    with pytest.raises(dmf.DmfError, match="changes during the probe"):
        dmf.measured_channel(dmf.Capture(heard), sent, LINK.sample_rate_hz)


def test_a_link_file_holds_each_bands_power(tmp_path):
    bands = [replace(LINK, carrier_hz=hz, power_db=db) for hz, db in ((40e6, 3), (110e6, 0), (180e6, -3))]
    link = replace(LINK, bands=tuple(bands), power_db=1)
    dmf.write_link(tmp_path / "link.toml", link, "a comment\nqam = 8")
    assert dmf.read_link(tmp_path / "link.toml") == link
    assert np.diff(20 * np.log10(band_gains(link))) == pytest.approx([-3, -3])


def test_a_basis_is_found_where_lapacks_quick_method_fails(monkeypatch):
    def failing(*_, **__):
        raise np.linalg.LinAlgError

    wanted = _band_directions.__wrapped__(LINK, 192)[1]
    monkeypatch.setattr(np.linalg, "svd", failing)
    assert _band_directions.__wrapped__(LINK, 192)[1] == pytest.approx(wanted, abs=1e-9)
