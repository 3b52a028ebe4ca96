"""Distortion and soft bits through the commands."""

import json

import numpy as np
import pandas as pd
import pytest

import dmf as library
from dmf.learn.training import block_source
from dmf_host.virtual.analogue import AnaloguePath
from tests.cli.test_receive import dmf
from tests.cli.test_receive_files import read

LED = library.Optics(source="led", drive=0.8)


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".mat"])
def test_a_distorted_fading_capture_gives_llrs_and_its_distortion(tmp_path, suffix):
    words = "simulate c.npy --qam 16 --source led --drive 0.8 --esn0 19"
    words += " --fading gamma-gamma --turbulence 0.02 --adc-bits 8"
    assert dmf(*words.split(), folder=tmp_path).returncode == 0
    done = dmf(
        "receive", "c.npy", "--qam", "16", "--llr", f"l{suffix}", "--bits", "b.npy", "--json", folder=tmp_path
    )
    printed, llrs = json.loads(done.stdout), read(tmp_path / f"l{suffix}", "llr")
    np.testing.assert_array_equal(llrs < 0, np.load(tmp_path / "b.npy"))
    assert -26 < printed["distortion_dbc"] < -18
    assert 0.9 < printed["ngmi"] == pytest.approx(printed["gmi"] / 4)


def test_a_sweep_over_the_drive_finds_the_best_one_higher_with_the_canceller(tmp_path):
    words = "sweep --source led --drive 0.3,0.6,1 --qam 16 --esn0 28 --receiver dmf,rls"
    assert dmf(*words.split(), folder=tmp_path).returncode == 0
    table = pd.read_csv(tmp_path / "sweep.csv").set_index(["receiver", "drive"])
    assert table["evm_percent"]["dmf"].idxmin() > table["evm_percent"]["rls"].idxmin()
    assert table["distortion_dbc"]["dmf"].diff().min() > 3
    assert table["gmi"].between(3.5, 4).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("simulate c.npy --drive 0.5", "choose one with --source"),
        ("sweep --drive 0.5,1", "choose one with --source"),
        ("simulate c.npy --turbulence 1", "choose one with --fading"),
        ("simulate c.npy --source lamp", "choose from led, laser"),
        ("sweep --captures list.csv --clip 2", "no meaning with --captures"),
        ("train --uri ip:127.0.0.1:1 --source led", "a board brings its own"),
    ],
)
def test_options_that_would_be_ignored_are_refused(tmp_path, words, cause):
    done = dmf(*words.split(), folder=tmp_path)
    assert (done.returncode, cause in done.stderr) == (1, True)


def test_the_virtual_board_and_training_have_the_source_too():
    link = library.LinkConfig(qam=16)
    loop = (2000 * library.modulate(link, library.frame_symbols(link))).astype(np.int16)
    codes = AnaloguePath(link, None, 40, -9, 0, LED).convert(4 * loop, len(loop) - 2000, 260_000)
    assert library.Receiver(link).receive(codes).distortion_dbc > -30
    for kind in ("dmf", "paper"):
        draw = block_source(link, kind, 0, optics=LED).draw
        assert LED in {draw(np.random.default_rng(seed)).optics for seed in range(9)}
