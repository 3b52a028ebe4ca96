"""From a distorted link to weights in the core, through each command."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import dmf
from dmf.files.cancellers import write_canceller
from dmf.files.models import PACKAGED, packaged_model
from dmf.link.qam import random_symbols
from dmf.network.canceller import Canceller
from dmf_cli.main import app
from dmf_host.board import Board
from dmf_host.core import CoreClient
from dmf_host.stimulus import play_frames
from dmf_host.virtual import VirtualBoard

LINK = dmf.LinkConfig(qam=64)
LED, ESN0_DB = dmf.Optics(source="led", drive=0.6), 36
ON_LED = f"--qam 64 --source led --drive {LED.drive} --esn0 {ESN0_DB}"


def run(words):
    return CliRunner().invoke(app, words.split(), catch_exceptions=False).stdout


def core_lines(virtual, options):
    """The core's count and its canceller. On this LED the host loses a few symbols of some payloads."""
    printed = CliRunner().invoke(app, f"loopback --uri {virtual.uri} {options}".split()).stdout
    lines = [line for line in printed.splitlines() if re.search(r"  core( canceller)? +EVM", line)]
    assert lines, printed
    assert all(line.startswith("pass") for line in lines), printed
    return "\n".join(lines)


def distorted_board(**more):
    return VirtualBoard(dmf.LinkConfig(), esn0_db=ESN0_DB, model=packaged_model("dmf"), optics=LED, **more)


def counted_ber(printed):
    errors, bits = re.search(r"core +EVM \S+ ([\d,]+) bit errors in ([\d,]+)", printed).groups()
    return int(errors.replace(",", "")) / int(bits.replace(",", ""))


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def virtual():
    with distorted_board() as board:
        yield board


@pytest.fixture(scope="module")
def trained(virtual, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    printed = run(f"train --receiver canceller --uri {virtual.uri} --qam 64 --out {folder}")
    after, in_float = map(float, re.search(r"to (\S+)% \((\S+)% before quantising", printed).groups())
    assert after == pytest.approx(in_float, rel=0.02)
    assert virtual.dac_peak == 0
    return folder / "canceller.safetensors"


def test_training_on_a_board_cuts_the_cores_own_count_tenfold(virtual, trained):
    helped = core_lines(virtual, f"--qam 64 --canceller {trained}")
    plain = core_lines(virtual, "--qam 64 --max-ber 0.01")
    assert counted_ber(plain) > max(1e-3, 10 * counted_ber(helped))
    assert "pass  core canceller" in helped
    assert "core canceller" not in plain


def test_weights_load_in_lock_and_are_read_back(virtual, trained):
    with Board(virtual.uri, LINK) as board:
        play_frames(board)
        core = CoreClient(board)
        core.restart()
        while not (before := core.snapshot()).bits:
            assert core.canceller_weights() is None
        core.load_canceller(trained)
        after = core.snapshot()
        assert np.array_equal(core.canceller_weights(), dmf.read_canceller(trained).weights)
        assert core.read("canceller_active")
        assert (after.lost_symbols, "lock_lost" in after.flags) == (0, False)
        assert after.evm_percent < before.evm_percent


def test_a_virtual_board_can_load_the_weights_by_itself(trained):
    with distorted_board(canceller=dmf.read_canceller(trained)) as virtual:
        assert "pass  core canceller" in core_lines(virtual, "--qam 64")
        assert "core canceller" not in core_lines(virtual, "--qam 16")


def test_weights_for_another_light_source_are_bypassed_and_reported(trained):
    run("simulate linear.npy --qam 64 --esn0 34")
    plain, given = (
        dmf.Receiver(LINK, fixed=True, canceller=each).receive(np.load("linear.npy"))
        for each in (None, trained)
    )
    assert np.array_equal(plain.symbols, given.symbols)
    assert "corrected 0% of the symbols. It was bypassed" in given.notes[0]
    with pytest.raises(dmf.DmfError, match=r"FAILED: .*core canceller"):
        run(f"loopback --virtual --qam 64 --canceller {trained}")


def test_receive_and_sweep_give_the_same_gain(trained):
    run(f"simulate led.npy {ON_LED}")
    plain, helped = (
        json.loads(run(f"receive led.npy --qam 64 --fixed --json {more}"))
        for more in ("", f"--canceller {trained}")
    )
    assert helped["evm_percent"] < 0.7 * plain["evm_percent"]
    run(f"sweep {ON_LED} --canceller {trained} --plot sweep.svg")
    (row,) = csv.DictReader(Path("sweep.csv").read_text().splitlines())
    assert (row["receiver"], float(row["evm_percent"])) == (
        "dmf-fixed",
        pytest.approx(helped["evm_percent"], 0.01),
    )


def test_a_scopes_capture_trains_it_from_a_preamble_alone():
    """At another rate, with a flipped Q, on the second of two channels."""
    from scipy.signal import resample_poly

    link, rng = LINK.with_qam(16), np.random.default_rng(0)
    symbols = random_symbols(link, 30_000, rng)
    wave = dmf.modulate(link, symbols.conj())
    heard = dmf.Simulator(link, esn0_db=32, optics=dmf.Optics(source="led", drive=0.8)).send(
        wave, len(wave), 0
    )
    heard = resample_poly(heard, 3, 2)
    np.save("scope.npy", np.stack([rng.normal(size=len(heard)), heard], axis=1))
    np.save("preamble.npy", symbols[300:364])
    printed = run(
        "train --receiver canceller --capture scope.npy --known preamble.npy --qam 16 --rate 1.85e9"
    )
    assert float(re.search(r"a gain of (\S+) dB", printed)[1]) > 3.5


def test_a_linear_link_gives_no_gain_and_weights_that_do_nothing():
    assert "There is no gain" in run("train --receiver canceller --qam 16 --cutoff 0.6 --esn0 20")
    assert not dmf.read_canceller("models/canceller.safetensors").weights.any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("receive rx.npy --qam 16 --fixed --canceller c.safetensors", "qam is 64, not 16"),
        (
            "receive rx.npy --link other.toml --fixed --canceller c.safetensors",
            "carrier_hz is 50000000, not 6",
        ),
        ("receive rx.npy --qam 64 --canceller c.safetensors", "give --fixed"),
        ("receive rx.npy --qam 64 --fixed --receiver cmf --canceller c.safetensors", "the default receiver"),
        ("receive rx.npy --qam 64 --fixed --model c.safetensors", "is a canceller, not a model"),
        (f"receive rx.npy --fixed --canceller {PACKAGED}/dmf.safetensors", "is a model, not a canceller"),
        ("receive rx.npy --qam 64 --fixed --canceller rx.npy", "not a safetensors file"),
        ("receive rx.npy --qam 64 --fixed --canceller wide.safetensors", "12-bit integers"),
        ("loopback --virtual --canceller c.safetensors", "qam is 64, not 4"),
        ("loopback --virtual --qam 64 --no-core --canceller c.safetensors", "--no-core"),
        ("virtual-board --port 0 --stock --canceller c.safetensors", "has none"),
        ("sweep --qam 16,64 --canceller c.safetensors", "qam is 64, not 16"),
        ("sweep --qam 64 --receiver dmf --canceller c.safetensors", "list dmf-fixed"),
        ("train --receiver canceller", "Give --capture"),
        ("train --receiver canceller --capture rx.npy --source led", "alone"),
        ("train --receiver canceller --qam 32 --source led", "the hardware cannot serve"),
        ("train --receiver canceller --qam 64 --capture rx.npy", "training needs 2,000"),
        ("train --cutoff 0.5", "are for --receiver canceller"),
    ],
)
def test_what_cannot_work_is_refused(words, message):
    np.save("rx.npy", dmf.modulate(LINK, np.roll(dmf.frame_symbols(LINK), 300)[:1800]))
    Path("other.toml").write_text("carrier_hz = 60e6\nqam = 64\n")
    for name, weight in (("c", 1), ("wide", 2048)):
        write_canceller(f"{name}.safetensors", Canceller(LINK, np.full((10, 32, 2), weight)))
    with pytest.raises(dmf.DmfError, match=message):
        run(words)
    assert not Path("models/canceller.safetensors").exists()
