import json
from pathlib import Path

import numpy as np
import pytest
from scipy import signal
from typer.testing import CliRunner

import dmf
from dmf.golden.geometry import broken_constraints
from dmf_cli.main import app
from dmf_host.virtual import VirtualBoard

LINK = dmf.LinkConfig()


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(words):
    return CliRunner().invoke(app, words.split(), catch_exceptions=False)


def designed(words):
    return json.loads(run(f"design --json --plot plot.svg {words}").stdout)


def counted_ber(taps, esn0_db, *options):
    """Of the designed link, through a channel that shares no code with the design's."""
    run("transmit wave.npy --link designed.toml")
    wave = np.resize(np.roll(np.load("wave.npy"), 3000), 1_500_000)
    noise = np.random.default_rng(5).normal(0, np.sqrt(12 / 10 ** (esn0_db / 10)), len(wave))
    np.save("heard.npy", signal.oaconvolve(wave / wave.std(), taps)[: len(wave)] + noise)
    bands = json.loads(run(f"receive heard.npy --link designed.toml --json {' '.join(options)}").stdout)
    return max(band["ber"] for band in (bands if isinstance(bands, list) else [bands]))


@pytest.fixture(scope="module")
def true_rate():
    return dmf.design_link(dmf.simulated_channel(LINK, dmf.band_limit(LINK, 0.7))).gross_rate_bps


def test_a_design_is_fast_and_holds_on_a_channel_of_its_own():
    done = run("design --cutoff 0.5")
    link = dmf.read_link("designed.toml")
    assert link.symbol_rate_hz * link.bits_per_symbol > 345e6
    assert 5e-4 < counted_ber(dmf.band_limit(LINK, 0.5), 25) < 3.8e-3
    assert "trial 1:" in done.stderr
    assert "water-filling" in done.stdout
    assert Path("designed.pdf").stat().st_size


def test_bands_are_loaded_as_the_channel_falls():
    taps = signal.lfilter(*signal.butter(1, 20e6, fs=LINK.sample_rate_hz), signal.unit_impulse(300))
    np.savetxt("taps.txt", taps)
    designed("--channel-file taps.txt --esn0 28 --bands 3")
    first, _, last = dmf.read_link("designed.toml").bands
    assert first.qam > last.qam
    assert first.power_db != last.power_db
    assert counted_ber(taps, 28) < 3.8e-3


def test_a_design_for_the_core_decodes_in_its_integer_model():
    assert designed("--cutoff 0.6 --hardware")["gross_rate_bps"] > 300e6
    assert broken_constraints(dmf.read_link("designed.toml")) == []
    assert counted_ber(dmf.band_limit(LINK, 0.6), 25, "--fixed") < 3.8e-3


def test_a_design_keeps_to_the_awg_and_to_the_measured_band():
    Path("flat.csv").write_text("Frequency (MHz),Gain (dB)\n" + "".join(f"{f},0\n" for f in range(1, 61)))
    designed("--channel-file flat.csv --dac-rate 250e6 --max-length 16000 --multiple 32")
    link = dmf.read_link("designed.toml")
    assert (link.sample_rate_hz, 55e6 < link.band_edges_hz[1] <= 60e6) == (250e6, True)
    assert (
        "--known" not in run("transmit wave.npy --link designed.toml --max-length 16000 --multiple 32").stdout
    )


def test_a_margin_and_a_stricter_limit_each_cost_rate(true_rate):
    for option in ("--margin 4", "--fec-limit 1e-4"):
        assert 0.75 * true_rate < designed(f"--cutoff 0.7 {option}")["gross_rate_bps"] < 0.96 * true_rate


def test_a_capture_of_the_probe_gives_the_true_channels_design(true_rate):
    """Inverted, at another rate, with a clock offset, on the second of two channels."""
    run("transmit probe.npy --probe")
    wave = np.resize(np.roll(np.load("probe.npy"), 777), 600_000)
    rng = np.random.default_rng(0)
    heard = np.convolve(wave / wave.std(), dmf.band_limit(LINK, 0.7)) + rng.normal(0, 0.1948, len(wave) + 100)
    heard = 3 - 0.01 * signal.resample_poly(heard, 2, 1)
    np.save("scope.npy", np.stack([rng.normal(size=len(heard)), heard], axis=1))
    found = designed(f"--capture scope.npy --rate {2 * LINK.sample_rate_hz * (1 + 80e-6)}")
    assert found["gross_rate_bps"] == pytest.approx(true_rate, rel=0.03)
    assert found["level_dbfs"] == -15


def test_a_board_gives_the_true_channels_design_and_ends_silent(true_rate):
    with VirtualBoard(LINK, dmf.band_limit(LINK, 0.7)) as virtual:
        found = designed(f"--uri {virtual.uri}")
        assert virtual.dac_peak == 0
    assert found["gross_rate_bps"] == pytest.approx(true_rate, rel=0.03)


def test_a_probe_that_overdrives_an_led_leads_to_a_lower_level():
    run("simulate probe.npy --probe --source led --drive 1 --cutoff 0.9 --esn0 30")
    found = designed("--capture probe.npy")
    assert found["level_dbfs"] < -18
    assert found["gross_rate_bps"] > 500e6


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "describe the channel"),
        ("--cutoff 0.5 --esn0 -10", r"no link passes .* lacks \d+\.\d dB"),
        ("--cutoff 0.5 --max-length 1000", "no link fits"),
        ("--cutoff 0.5 --hardware --bands 2", "one band"),
        ("--cutoff 0.5 --hardware --dac-rate 2e9", "the core takes"),
        ("--cutoff 0.5 --margin -1", "--margin"),
        ("--cutoff 0.5 --fading log-normal", "steady link"),
        ("--cutoff 0.5 --drive 0.5", "--source"),
        ("--cutoff 0.5 --out link.txt", ".toml"),
        ("--capture noise.npy --esn0 20", "no meaning with --capture"),
        ("--capture noise.npy", "does not hold the probe"),
        ("--capture noise.npy --rate 5e9", "one period of the probe needs"),
    ],
)
def test_what_cannot_be_designed_is_refused_with_its_cause(words, message):
    np.save("noise.npy", np.random.default_rng(0).normal(size=300_000))
    with pytest.raises(dmf.DmfError, match=message):
        run(f"design {words}")
    assert not Path("designed.toml").exists()
