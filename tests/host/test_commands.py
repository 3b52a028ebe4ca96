"""The board's commands, as processes where signals and exit statuses matter."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from typer.testing import CliRunner

import dmf
from dmf_cli.main import app
from dmf_host import daq3, doctor
from dmf_host.virtual import Fault, VirtualBoard


@pytest.fixture
def link_file(link, tmp_path):
    path = tmp_path / "link.toml"
    path.write_text(f"frame_symbols = {link.frame_symbols}\n")
    return path


@pytest.fixture
def run(link_file):
    """Run a command on the short link in this process. Gives what it printed, and its error or None."""

    def invoke(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--link", str(link_file)])
        assert isinstance(result.exception, dmf.DmfError | None), result.output
        return result.stdout, result.exception and str(result.exception)

    return invoke


@contextmanager
def started(*arguments):
    """The installed command, with no environment and the signals of a terminal."""

    def usual_signals():
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    command = [Path(sys.executable).with_name("dmf"), *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env={}, preexec_fn=usual_signals, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_a_running_loopback_leaves_the_dac_silent(virtual, link_file, number):
    options = ["--uri", virtual.uri, "--link", link_file, "--receiver", "cmf", "--seconds", 300]
    with started("loopback", *options) as process:
        assert any("host locked" in line for line in process.stdout)
        assert virtual.dac_peak > 0
        process.send_signal(number)
        rest = process.communicate(timeout=60)[0]
    assert virtual.connections_left() == 0
    assert virtual.dac_peak == 0
    assert "Traceback" not in rest
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "bit errors in" in rest


def test_the_served_board_has_the_channel_that_was_asked_for(run, tmp_path):
    taps = tmp_path / "echo.txt"
    taps.write_text("\n".join(["1", *["0"] * 47, "0.9"]))
    with started("virtual-board", "--port", 0, "--stock", "--channel-file", taps, "--esn0", 30) as server:
        uri = server.stdout.readline().split()[-1]
        said, error = run("loopback", "--uri", uri, "--receiver", "cmf", "--qam", 16)
        assert "FAIL  host" in said
        assert "FAILED: host" in error
        said, error = run("loopback", "--uri", uri, "--receiver", "cmf", "--qam", 16, "--max-ber", 0.45)
        assert error is None
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=60)[0].strip() == ""


@pytest.mark.parametrize("command", [["loopback"], ["capture", "unwritten"]])
def test_no_board_is_contacted_unless_one_is_named(run, command, virtual):
    assert "name one board" in run(*command)[1]
    assert "name one board" in run(*command, "--virtual", "--uri", virtual.uri)[1]


def test_the_band_limit_goes_before_the_dac(run, virtual):
    said, error = run("loopback", "--uri", virtual.uri, "--receiver", "cmf", "--cutoff", 0.5)
    assert "FAIL  host" in said
    assert error
    assert run("loopback", "--uri", virtual.uri, "--cutoff", 0.5)[0].endswith("loopback passed\n")
    assert virtual.dac_peak == 0


def test_a_fault_in_a_long_run_keeps_the_results_so_far(run, virtual):
    virtual.fault = Fault("dead", after=3)
    said, error = run("loopback", "--uri", virtual.uri, "--receiver", "cmf", "--seconds", 300)
    assert "pass  host" in said
    assert "0 bit errors in" in said.splitlines()[-1]
    assert "dead" in error
    assert virtual.dac_peak == 0


def test_a_capture_decodes_from_its_own_metadata(run, virtual, tmp_path):
    options = ["--uri", virtual.uri, "--qam", 16, "--cutoff", 0.8, "--frames", 3]
    assert run("capture", tmp_path / "run 1", *options)[1] is None
    saved = dmf.read_capture(tmp_path / "run 1.sigmf-meta")
    assert (saved.link.qam, saved.link.frame_symbols, len(saved.known)) == (16, 2000, 2000)
    result = dmf.Receiver(saved.link).receive(saved)
    assert result.bit_errors == 0
    assert result.bits >= 3 * 4 * (2000 - 64)
    description = json.loads((tmp_path / "run 1.sigmf-meta").read_text())["global"]["core:description"]
    assert "simulation" in description
    assert "band limit of 0.8" in description
    assert virtual.dac_peak == 0


def test_a_failed_capture_leaves_the_earlier_files_alone(run, virtual, tmp_path):
    virtual.fault = Fault("overflow", after=1)
    assert run("capture", tmp_path / "kept", "--uri", virtual.uri)[1] is None
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "overflowed" in run("capture", tmp_path / "kept", "--uri", virtual.uri)[1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_doctor_passes_a_sound_board_and_sends_nothing(run, virtual):
    said, error = run("doctor", "--uri", virtual.uri)
    assert error is None
    assert "pass  libiio" in said
    assert "pass  ADC 1" in said
    assert not virtual.device(daq3.DAC_DEVICE).earlier_loops[0].any()
    assert virtual.dac_peak == 0


def test_doctor_says_how_to_fix_each_finding(run, link, monkeypatch):
    monkeypatch.setattr(doctor.shutil, "which", lambda name, path: None)
    with VirtualBoard(link, gain_db=40) as loud:
        said, error = run("doctor", "--uri", loud.uri)
    lines = {line[6:20].strip(): line for line in said.splitlines()}
    assert "make setup" in lines["verilator"]
    assert lines["ADC 1"].startswith("FAIL")
    assert "Attenuate" in lines["ADC 1"]
    assert "FAILED: ADC 1." in error
