import re
import shlex

import numpy as np
import pytest
from scipy.io import loadmat, savemat
from typer.testing import CliRunner

import dmf
from dmf_cli.main import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "short.toml").write_text("frame_symbols = 1500")
    return lambda command: CliRunner().invoke(app, shlex.split(command), catch_exceptions=False).stdout


def advice(output):
    return output.split("Decode with: dmf ")[1]


@pytest.mark.parametrize("name", ["c.npy", "c.csv", "c.mat", "c.sigmf-meta", "c.bin"])
def test_a_simulated_capture_decodes_as_its_command_says(run, name):
    output = run(advice(run(f"simulate {name} --link short.toml --cutoff 0.6 --rate 2e9")))
    assert float(re.search(r"EVM +([\d.]+)", output)[1]) == pytest.approx(8.8, rel=0.06)
    assert " 0 bit errors" in output


def test_a_seed_fixes_the_capture(run):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"simulate {name}.npy --link short.toml --power -10 --seed {seed}")
    a, b, c = (np.load(f"{name}.npy")[:999] for name in "abc")
    assert (a == b).all()
    assert not (a == c).any()


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("w.csv", np.loadtxt),
        ("w.npy", np.load),
        ("w.mat", lambda name: loadmat(name)["samples"][:, 0]),
        ("w.bin", lambda name: np.fromfile(name, "<i2") / 32767),
    ],
)
def test_an_awg_loop_keeps_its_limits_and_decodes_across_its_seam(run, name, load):
    output = run(f"transmit {name} --qam 16 --rate 2.5e9 --max-length 65536 --multiple 64")
    loop = load(name)
    assert 50_000 < len(loop) <= 65536
    assert len(loop) % 64 == 0
    assert abs(loop).max() == pytest.approx(0.9, abs=1e-4)
    noise = np.random.default_rng(0).normal(0, 0.02, 3 * len(loop))
    np.save("CAPTURE.npy", np.roll(np.tile(loop, 3), 9999) + noise)
    output = run(advice(output).replace("CAPTURE", "CAPTURE.npy --rate 2.5e9"))
    assert int(re.search(r" 0 bit errors counted in ([\d,]+)", output)[1].replace(",", "")) > 8000


def test_each_band_gets_a_file_of_symbols(run, tmp_path):
    (tmp_path / "two.toml").write_text(
        "[[bands]]\ncarrier_hz = 50e6\n[[bands]]\ncarrier_hz = 120e6\nqam = 16"
    )
    output = run(advice(run("transmit w.npy --link two.toml --max-length 48000")).replace("CAPTURE", "w.npy"))
    assert output.count(" 0 bit errors") == 2


def test_inspect_reports_what_it_read(run, tmp_path):
    volts = np.clip(np.random.default_rng(0).normal(0, 0.5, 2000), -1, 1)
    np.savetxt(
        "s.csv",
        np.c_[np.arange(2000) / 5e9, volts, volts / 9 + 1e-3 * np.sin(np.arange(2000))],
        delimiter=",",
    )
    output = run("inspect s.csv --plot s.svg")
    for fact in ("2,000, which last 400 ns", "Channels   2", "5 GS/s (from the file)", "clipping: none"):
        assert fact in output
    assert f"clipping: {np.sum(abs(volts) == 1)} samples" in output
    assert "<svg" in (tmp_path / "s.svg").read_text()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("simulate c.wav", "End its name with"),
        ("simulate c.npy --esn0 9 --power -9", "give one"),
        ("simulate c.npy --channel-cutoff 7e7", "--channel-file"),
        ("simulate c.npy --frames 1000000000", "at most"),
        ("simulate c.npy --rate nan", "the rate is"),
        ("transmit c.npy --peak 2", "at most 1"),
        ("transmit c.npy --symbols c.npy", "another name"),
        ("transmit c.npy --symbols s.bin", "End its name with"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(run, tmp_path, command, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        run(command)
    assert [path.name for path in tmp_path.iterdir()] == ["short.toml"]


@pytest.mark.parametrize(
    "command",
    [
        "simulate mine.mat --channel-file mine.mat:h",
        "simulate c.npy --symbols mine.mat --channel-file mine.mat",
        "receive c.npy --known mine.mat:s --out mine.mat",
    ],
)
def test_no_output_overwrites_an_input(run, tmp_path, command):
    savemat("mine.mat", {"h": np.r_[1, 0.3, np.zeros(98)], "s": dmf.frame_symbols(dmf.LinkConfig())[:64]})
    run("simulate c.npy --link short.toml")
    before = (tmp_path / "mine.mat").read_bytes()
    with pytest.raises(dmf.DmfError, match="overwrite"):
        run(command)
    assert (tmp_path / "mine.mat").read_bytes() == before
