import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import dmf
from dmf_cli.main import app
from dmf_host.virtual import Fault, VirtualBoard

DMF = Path(sys.executable).with_name("dmf")
SMALL = "sample_rate_hz = 2e9\nsymbol_rate_hz = 5e8\ncarrier_hz = 3.5e8\n"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.toml").write_text(SMALL)


def train(words):
    return CliRunner().invoke(app, ["train", *words.split()], catch_exceptions=False).output


def test_a_link_that_the_hardware_cannot_serve_gets_float_models_and_curves():
    output = train("--link small.toml --qam 16 --blocks 50")
    assert output.count("float only, because the hardware cannot serve this link: it has 4 samples") == 2
    for kind in ("paper", "dmf"):
        model = dmf.read_model(f"models/{kind}.safetensors")
        assert (model.kind, model.link.qam, model.link.tap_count, model.integer) == (kind, 16, 32, None)
        curve = np.loadtxt(f"models/{kind}-curves.csv", delimiter=",", skiprows=1)[:, 1]
        assert curve.min() >= 1
        assert "<svg" in Path(f"models/{kind}-curves.svg").read_text()


@pytest.mark.parametrize("source", ["--channel-file taps.txt", "--capture rx.npy"])
def test_a_users_channel_is_learned_from_its_taps_or_a_capture(source):
    link, channel = dmf.read_link("small.toml"), np.array([1, 0, 0, 0, 0.5])
    capture = dmf.Simulator(link, channel).send(dmf.modulate(link, dmf.frame_symbols(link)), 81_000)
    np.savetxt("taps.txt", 0.01 * channel)
    np.save("rx.npy", capture)
    train(f"--link small.toml --receiver paper --blocks 150 {source}")
    learned = dmf.Receiver(link, "paper", "models/paper.safetensors").receive(capture)
    assert learned.evm_percent < 0.4 * dmf.Receiver(link, "cmf").receive(capture).evm_percent


@pytest.mark.parametrize(
    ("words", "message"),
    [("--known x.npy", "--capture"), ("--level -9", "--uri"), ("--blocks 3", "takes 50"), ("--uri=", "ip:")],
)
def test_options_that_cannot_work_are_refused(words, message):
    with pytest.raises(dmf.DmfError, match=message):
        train(words)


def test_training_over_a_board_ends_silent_and_resumes_after_sigterm_and_a_fault():
    with VirtualBoard(dmf.LinkConfig()) as virtual:
        words = f"--uri {virtual.uri} --receiver paper --blocks 60"
        with subprocess.Popen([DMF, "train", *words.split()], stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not list(Path().glob("models/unfinished-*/paper/0*")):
                time.sleep(0.01)
            process.send_signal(signal.SIGTERM)
            assert "The same command resumes" in process.stderr.read()
        assert (bool(process.returncode), virtual.dac_peak) == (True, 0)

        virtual.fault = Fault("dead", after=2, count=None)
        with pytest.raises(dmf.DmfError, match="tries"):
            train(words)
        assert (virtual.dac_peak, Path("models/paper.safetensors").exists()) == (0, False)

        virtual.fault = None
        assert "saved" in train(words)
        assert virtual.dac_peak == 0
    assert dmf.read_model("models/paper.safetensors").integer is not None
    assert not list(Path().glob("models/unfinished-*"))
