import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.bench import Band, evm, paper_capture, square_qam

DMF = Path(sys.executable).with_name("dmf")


def dmf(*words, folder):
    return subprocess.run([DMF, *words], cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture
def sent(tmp_path):
    capture, sent = paper_capture(0, 16, 0.6, 28)
    np.save(tmp_path / "rx.npy", np.rint(900 * capture).astype(np.int16))
    np.save(tmp_path / "head.npy", sent[:64])
    return sent


def test_symbols_are_saved_from_the_first_known_one(tmp_path, sent):
    done = dmf("receive", "rx.npy", "--known", "head.npy", "--qam", "16", "--out", "z.npy", folder=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "decisions" in done.stdout
    assert evm(np.load(tmp_path / "z.npy"), sent) < 7


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.npy"], "missing.npy"),
        (["rx.npy"], "rx.npy holds no frame"),
        (["rx.npy", "--known", "head.npy"], "--qam 16"),
        (["rx.npy", "--receiver", "magic"], "choose from dmf"),
        (["rx.npy", "--channel", "2"], "channel"),
        (["rx.npy", "--model", "head.npy"], "head.npy"),
        (["rx.npy", "--known", "head.npy", "--qam", "16", "--out", "rx.npy"], "overwrite"),
    ],
)
def test_a_failure_is_one_clear_error_and_loses_nothing(tmp_path, sent, words, cause):
    (tmp_path / "z.npy").write_text("earlier result")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = dmf("receive", "--out", "z.npy", *words, folder=tmp_path)
    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
    assert cause in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_each_band_gets_its_own_report_and_file(tmp_path):
    rng = np.random.default_rng(1)
    symbols = [square_qam(4, 1000, rng) for _ in range(2)]
    np.save(tmp_path / "rx.npy", Band(1e9, 1e8, 7e7).send(symbols[0]) + Band(1e9, 1e8, 2e8).send(symbols[1]))
    np.save(tmp_path / "a.npy", symbols[0])
    np.save(tmp_path / "b.npy", symbols[1])
    (tmp_path / "link.toml").write_text(
        "sample_rate_hz = 1e9\nsymbol_rate_hz = 1e8\nbands = [{carrier_hz = 7e7}, {carrier_hz = 2e8}]"
    )
    words = "receive rx.npy --link link.toml --known a.npy --known b.npy --out z.npy"
    assert dmf(*words.split(), folder=tmp_path).stdout.count(" 0 bit errors counted") == 2
    assert evm(np.load(tmp_path / "z.band2.npy"), symbols[1]) < 2


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"numpy", "numba", "rich"}),
        (
            ["receive", "rx.npy", "--known", "head.npy", "--qam", "16"],
            {"torch", "hls4ml", "scipy.signal", "matplotlib"},
        ),
    ],
)
def test_a_command_loads_only_what_it_needs(tmp_path, sent, words, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", DMF, *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & unwanted
