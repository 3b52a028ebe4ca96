"""What `dmf receive` writes and prints, and which of a file's arrays it reads."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat

from tests.bench import PAPER, Band, square_qam
from tests.cli.test_receive import dmf
from tests.upsets import Loop, gray_bits, rows

WORDS = ["--known", "frame.npy", "--qam", "16"]


@pytest.fixture
def loop(tmp_path):
    rng = np.random.default_rng(0)
    loop = Loop.random(rng, 16, 3000, 2.5, 0.9)
    wave = loop.wave.copy()
    wave[rows(4000, 500)] = 0
    np.save(tmp_path / "rx.npy", PAPER.noisy(wave, 17, rng))
    np.save(tmp_path / "frame.npy", loop.frame)
    return loop


def read(path, name):
    if path.suffix == ".npy":
        return np.load(path)
    table = loadmat(path)[name] if path.suffix.lower() == ".mat" else pd.read_csv(path).to_numpy()
    return table if name != "symbols" else table @ [1, 1j][: table.shape[1]]


@pytest.mark.parametrize("suffix", [".npy", ".mat", ".csv", ".TXT"])
def test_symbols_bits_and_sent_symbols_share_their_rows_and_give_the_printed_figures(tmp_path, loop, suffix):
    files = [f"--{name}={name}{suffix}" for name in ("out", "bits", "sent")]
    done = dmf("receive", "rx.npy", *WORDS, *files, "--json", folder=tmp_path)
    printed = json.loads(done.stdout)
    out, sent = (read(tmp_path / f"{name}{suffix}", "symbols") for name in ("out", "sent"))
    bits = read(tmp_path / f"bits{suffix}", "bits")
    np.testing.assert_allclose(sent, loop.sent[: len(out)], atol=1e-6)
    np.testing.assert_array_equal(bits[out != 0], gray_bits(out, 16)[out != 0])
    is_payload = np.arange(len(out)) % 3000 >= 64
    wrong = (bits != gray_bits(sent, 16))[is_payload & (out != 0)]
    assert (printed["bits"], printed["bit_errors"]) == (wrong.size, wrong.sum())
    assert printed["lost_symbols"] == np.count_nonzero(out == 0) > 400
    assert printed["ber"] == pytest.approx((wrong.sum() / 4 + printed["lost_symbols"] / 2) / is_payload.sum())
    assert (printed["frame_starts"], printed["idle_spans"]) == ([0, 3000, 6000], [])
    assert [frame["lost_share"] > 0 for frame in printed["frames"]] == [False, True, False]


def test_an_ending_that_names_no_format_is_refused_before_any_work(tmp_path, loop):
    done = dmf("receive", "rx.npy", *WORDS, "--out", "z.xlsx", folder=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert ".npy, .mat, .csv" in done.stderr


def test_json_for_several_bands_is_a_list(tmp_path):
    symbols = [square_qam(4, 1000, np.random.default_rng(seed)) for seed in range(2)]
    np.save(tmp_path / "rx.npy", Band(1e9, 1e8, 7e7).send(symbols[0]) + Band(1e9, 1e8, 2e8).send(symbols[1]))
    np.save(tmp_path / "both.npy", np.column_stack(symbols))
    (tmp_path / "link.toml").write_text(
        "sample_rate_hz = 1e9\nsymbol_rate_hz = 1e8\nbands = [{carrier_hz = 7e7}, {carrier_hz = 2e8}]"
    )
    words = "receive rx.npy --link link.toml --known both.npy --bits b.npy --json"
    assert [band["ber"] for band in json.loads(dmf(*words.split(), folder=tmp_path).stdout)] == [0, 0]
    np.testing.assert_array_equal(np.load(tmp_path / "b.band2.npy")[:990], gray_bits(symbols[1], 4)[:990])


@pytest.mark.parametrize("extra", [0, 5000, -5000])
def test_the_waveform_that_was_sent_is_never_scored_by_default(tmp_path, loop, extra):
    received = np.load(tmp_path / "rx.npy")
    savemat(tmp_path / "lab.mat", {"tx": np.resize(loop.wave, len(received) + extra), "rx": received})
    done = dmf("receive", "lab.mat", *WORDS, "--json", folder=tmp_path)
    if extra < 0:
        assert json.loads(done.stdout)["evm_percent"] > 10
    else:
        assert done.returncode == 1
        assert all(word in done.stderr for word in ("tx", "rx", "lab.mat:"))
    named = dmf("receive", "lab.mat:rx", *WORDS, "--json", folder=tmp_path)
    assert json.loads(named.stdout)["evm_percent"] > 10


def test_a_refusal_names_what_was_assumed(tmp_path, loop):
    np.load(tmp_path / "rx.npy").astype("<f4").tofile(tmp_path / "rx.bin")
    done = dmf("receive", "rx.bin", folder=tmp_path)
    assert done.returncode == 1
    assert all(
        word in done.stderr.partition("assumed")[2] for word in ("int16", "--dtype", "--rate", "--known")
    )


def test_a_users_receiver_is_found_in_the_working_folder_and_cannot_spoil_the_json(tmp_path, loop):
    (tmp_path / "mine.py").write_text(Path(__file__).parents[1].joinpath("receivers.py").read_text())
    done = dmf("receive", "rx.npy", *WORDS, "--receiver", "mine:Counting", "--json", folder=tmp_path)
    assert json.loads(done.stdout)["ber_in_lock"] < 3e-3
    assert "a line of the user's own" in done.stderr
    words = "sweep --cutoff 0.9 --receiver cmf,mine:matched --out table.csv"
    assert dmf(*words.split(), folder=tmp_path).returncode == 0
    evms = pd.read_csv(tmp_path / "table.csv").set_index("receiver")["evm_percent"]
    assert evms["mine:matched"] == pytest.approx(evms["cmf"], rel=0.03)


def test_a_data_file_cannot_name_code(tmp_path, loop):
    (tmp_path / "mine.py").write_text("open('ran', 'w')")
    (tmp_path / "list.csv").write_text("file,receiver\nrx.npy,mine:matched\n")
    (tmp_path / "link.toml").write_text('receiver = "mine:matched"')
    for words in (
        ["sweep", "--captures", "list.csv", "--out", "t.csv"],
        ["receive", "rx.npy", "--link", "link.toml"],
    ):
        assert "Traceback" not in dmf(*words, *WORDS, folder=tmp_path).stderr
    assert not (tmp_path / "ran").exists()
