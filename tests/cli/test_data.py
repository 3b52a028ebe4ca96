import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import dmf
from dmf_cli.main import app

DATA = b"Light carries this text. " * 100
LINK = "--link short.toml"


def run(command):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("short.toml").write_text("frame_symbols = 2000\nqam = 16")
    Path("a.txt").write_bytes(DATA)


def test_a_file_crosses_as_the_commands_say():
    advice = run(f"simulate c.sigmf-meta {LINK} --data a.txt --cutoff 0.7").stdout.split("with: dmf ")[1]
    done = run(f"{advice} --data-llr llr.npy")
    assert (done.exit_code, Path("received-a.txt").read_bytes(), "unchanged" in done.stdout) == (
        0,
        DATA,
        True,
    )
    assert np.packbits(np.load("llr.npy") < 0).tobytes() == DATA


def test_a_small_awg_gets_a_shorter_frame():
    Path("a.txt").write_bytes(DATA[:500])
    run(f"transmit w.npy {LINK} --data a.txt --rate 2e9 --max-length 65536 --multiple 32")
    loop = np.load("w.npy")
    assert (len(loop) <= 65536, len(loop) % 32) == (True, 0)
    np.save("c.npy", np.tile(loop, 3)[30_000:])
    assert run(f"receive c.npy {LINK} --rate 2e9 --data b.txt").exit_code == 0
    assert Path("b.txt").read_bytes() == DATA[:500]


@pytest.mark.parametrize(("esn0_db", "share", "status"), [(14, 1, 3), (30, 0.5, 4)])
def test_errors_and_gaps_set_the_exit_status_and_the_file_is_written(esn0_db, share, status):
    run(f"simulate c.npy {LINK} --data a.txt --esn0 {esn0_db}")
    samples = np.load("c.npy")
    np.save("c.npy", samples[: int(share * len(samples))])
    Path("b.txt").write_bytes(DATA)
    done = run(f"receive c.npy {LINK} --data b.txt --json")
    figures = json.loads(done.stdout)["data"]
    assert Path(f"b.txt.{figures['checksum']}").read_bytes() == DATA != Path("b.txt").read_bytes()
    assert (done.exit_code, figures["is_unchanged"], Path("b.txt").stat().st_size) == (
        status,
        False,
        len(DATA),
    )
    assert (bool(figures["lost_ranges"]), "error: b.txt" in done.stderr) == (status == 4, True)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("transmit a.txt --data a.txt", "overwrite"),
        ("simulate a.txt --data a.txt", "overwrite"),
        ("transmit w.npy --data a.txt --max-length 48000", "holds 852 bytes at most"),
        ("receive own.npy --data own.npy", "overwrite"),
        ("receive own.npy --data a.txt", "no data frame"),
        ("receive own.npy --data a.txt --mapping gray", "takes no"),
        ("receive own.npy --data-llr l.npy", "goes with --data"),
        ("receive data.npy", "give --data"),
    ],
)
def test_mistakes_are_refused_and_harm_no_file(command, cause):
    run(f"simulate own.npy {LINK}")
    run(f"simulate data.npy {LINK} --data a.txt")
    with pytest.raises(dmf.DmfError, match=cause):
        run(f"{command} {LINK}")
    assert Path("a.txt").read_bytes() == DATA
