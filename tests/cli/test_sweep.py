import csv
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import dmf
from dmf.sweep.workers import local_cluster
from dmf_cli.main import app
from dmf_cli.sweep_options import numbers
from dmf_host.virtual import Fault, VirtualBoard

LINK = dmf.LinkConfig(frame_symbols=2000)
GRID = "sweep --link short.toml --cutoff 0.6,0.8 --power -40,-10,0 --qam 4,16 --seed 0:1 --receiver dmf,cmf"


def run(command, **options):
    return CliRunner().invoke(app, shlex.split(command), catch_exceptions=False, **options)


def table(name="sweep.csv"):
    with Path(name).open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    (folder / "short.toml").write_text("frame_symbols = 2000")
    run(f"{GRID.replace('short.toml', str(folder / 'short.toml'))} --jobs 1 --out {folder}/sweep.csv")
    assert (folder / "sweep.pdf").read_bytes().startswith(b"%PDF")
    return table(folder / "sweep.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("short.toml").write_text("frame_symbols = 2000")


def test_every_point_has_a_row_and_a_failure_is_marked(serial):
    assert len(serial) == 2 * 3 * 2 * 2 * 2
    for row in serial:
        is_dark = row["power_dbm"] == "-40"
        assert (row["status"], row["evm_percent"] == "") == ("failed" if is_dark else "ok", is_dark)


def test_a_row_is_what_simulate_and_receive_give(serial):
    row = serial[-2]
    run(f"simulate c.npy --link short.toml --cutoff 0.8 --power 0 --qam 16 --seed {row['seed']}")
    result = dmf.Receiver(LINK.with_qam(16)).receive(np.load("c.npy"))
    assert float(row["evm_percent"]) == pytest.approx(result.evm_percent, rel=1e-3)


def test_joblib_equals_the_serial_sweep(serial):
    run(f"{GRID} --jobs 2")
    assert table() == serial


def test_a_dask_cluster_equals_the_serial_sweep(serial):
    with local_cluster(2) as cluster:
        run(f"{GRID} --cluster {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks >= 24
    assert table() == serial


def test_a_killed_sweep_resumes_and_equals_the_serial_one(serial):
    journal = Path("sweep.csv.partial")
    command = [sys.executable, "-c", "from dmf_cli.main import main; main()", *GRID.split(), "--jobs", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None and not (journal.exists() and journal.read_text().count("\n") > 5):
            time.sleep(0.005)
        process.kill()
        process.communicate(timeout=60)  # the pipe stays open while any worker lives
    assert not Path("sweep.csv").exists()
    kept = journal.read_text()
    journal.write_text(kept[:-20])  # as if the kill came in mid-line
    assert f"Resuming after {kept.count(chr(10)) - 1} of 24" in run(f"{GRID} --jobs 1").stderr
    assert table() == serial
    assert not journal.exists()
    journal.write_text(kept)
    assert "Resuming" not in run(f"{GRID} --jobs 1 --clock-ppm 5 --x cutoff").stderr


def test_saved_captures_keep_the_users_columns_as_text():
    run("simulate a.npy --link short.toml --rate 2e9 --esn0 20")
    run("simulate b.sigmf-meta --link short.toml --qam 16 --esn0 30")
    np.save("known.npy", dmf.frame_symbols(LINK))
    Path("list.csv").write_text(
        "Friday\n\nTrace;Distance (m);known;rate_hz;status\n"
        "a.npy;0,5;known.npy;2e9;=1+1\nb.sigmf-meta;1,5;;;@fine\nlost.npy;2,5;;;\n"
    )
    assert "1 of them are marked" in run("sweep --captures list.csv --receiver dmf --plot p.svg").stdout
    rows = table()
    assert [row["Distance (m)"] for row in rows] == ["0.5", "1.5", "2.5"]
    assert [row["status (listed)"] for row in rows] == ["'=1+1", "'@fine", ""]
    assert [float(row["snr_db"]) for row in rows[:2]] == pytest.approx([20, 30], abs=0.5)
    assert (rows[2]["status"], "does not exist" in rows[2]["message"]) == ("failed", True)
    assert "Distance (m)" in Path("p.svg").read_text()
    with pytest.raises(dmf.DmfError, match="overwrite"):
        run("sweep --captures list.csv --out list.csv")


def test_a_board_gets_the_band_limit_and_is_left_silent():
    with VirtualBoard(LINK) as board:
        command = f"sweep --link short.toml --uri {board.uri} --cutoff 0.6,0.9 --receiver cmf --power -5,-9"
        with pytest.raises(dmf.DmfError, match="nobody confirmed -9 dBm"):
            run(command, input="\n")
        assert board.dac_peak == 0
        asked = run(command, input="\n").stderr
        assert board.dac_peak == 0
    assert ("-5 dBm" in asked, "-9 dBm" in asked) == (False, True)
    assert [float(row["evm_percent"]) for row in table()] == pytest.approx([41, 6] * 2, abs=2.5)


def test_a_fault_on_the_board_leaves_a_marked_row():
    with VirtualBoard(LINK, fault=Fault("dead", after=1, count=None)) as board:
        run(f"sweep --link short.toml --uri {board.uri} --seed 0,1 --receiver cmf")
    assert [row["status"] for row in table()] == ["ok", "failed"]


def test_a_faster_link_has_the_same_power_noise_and_lower_edge():
    run("sweep --link short.toml --set symbol_rate_hz=25e6,100e6,600e6 --cutoff 6 --esn0 20 --receiver lms")
    *rows, impossible = table()
    for row, rate_hz in zip(rows, (25e6, 100e6), strict=True):
        esn0_db = 20 - 10 * np.log10(rate_hz / LINK.symbol_rate_hz)
        assert (float(row["start_esn0_db"]), float(row["esn0_db"])) == pytest.approx((20, esn0_db), abs=1e-3)
        assert float(row["snr_db"]) == pytest.approx(esn0_db, abs=0.7)
        assert float(row["carrier_hz"]) - 0.625 * rate_hz == pytest.approx(LINK.band_edges_hz[0])
        assert float(row["cutoff"]) * 2 * float(row["carrier_hz"]) == pytest.approx(600e6, rel=1e-4)
    assert (impossible["status"], "the band reaches" in impossible["message"]) == ("failed", True)


@pytest.mark.parametrize("channel", ["--cutoff 0.7", "--source led --drive 0.1", "--channel-file taps.csv"])
def test_a_point_does_not_change_with_the_sample_rate_and_a_faster_one_is_worse(channel):
    np.savetxt("taps.csv", 0.2 * 0.8 ** np.arange(80))
    axes = "--set sample_rate_hz=1233333333.3333,600e6 --set symbol_rate_hz=25e6,50e6"
    run(f"sweep --link short.toml {axes} {channel} --esn0 35 --receiver cmf")
    slow, fast, *resampled = (float(row["evm_percent"]) for row in table())
    assert resampled == pytest.approx([slow, fast], rel=0.1)
    assert fast > 1.5 * slow


def test_a_source_keeps_the_bandwidth_that_it_has_on_the_starting_link():
    command = "sweep --link short.toml --set symbol_rate_hz=90e6 --source led --receiver cmf"
    run(command)
    run(f"{command} --source-bandwidth {LINK.band_edges_hz[1] / 4} --out stated.csv")
    assert (table()[0]["status"], table()) == ("ok", table("stated.csv"))


def test_the_rate_is_totalled_over_bands():
    bands = "[[bands]]\ncarrier_hz = 40e6\n[[bands]]\ncarrier_hz = 110e6\n"
    Path("two.toml").write_text(f"frame_symbols = 2000\n{bands}")
    run("sweep --link two.toml --set band2.qam=16,256 --cutoff 3 --esn0 22 --receiver lms --plot p.svg")
    rows = [{key: float(row[key] or 0) for key in row if "rate" in key} for row in table()]
    for first, second in (rows[:2], rows[2:]):
        for title in ("gross_rate_bps", "net_rate_bps"):
            assert first[f"total_{title}"] == pytest.approx(first[title] + second[title], rel=1e-4)
    assert [row["net_rate_bps"] > 0 for row in rows] == [True, True, True, False]
    assert "Net rate of all bands" in Path("p.svg").read_text()


def test_a_board_sweeps_its_level_and_the_link():
    with VirtualBoard(LINK) as board:
        axes = "--level -27,-15 --set symbol_rate_hz=30e6,60e6 --cutoff 0.9"
        run(f"sweep --link short.toml --uri {board.uri} {axes} --receiver lms")
    snr_db = {(row["symbol_rate_hz"][0], row["level_dbfs"]): float(row["snr_db"]) for row in table()}
    assert snr_db["3", "-15"] > snr_db["3", "-27"] + 8 > snr_db["6", "-27"] + 10


def test_lists_and_ranges():
    assert numbers("--x", ["-1:0:0.5,7", "0.5:0.7:0.1", "3:1:-1"]) == [-1, -0.5, 0, 7, 0.5, 0.6, 0.7, 3, 2, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--cutoff 0.5:0.1:0.9", "FIRST:LAST:STEP"),
        ("--cutoff 0.5:0.9", "FIRST:LAST:STEP"),
        ("--cutoff nan", "Give numbers"),
        ("--cutoff 60e6", "fraction"),
        ("--seed 0:9999 --power -20:0", "limit"),
        ("--receiver best", "no receiver"),
        ("--x colour", "no column"),
        ("--plot p.doc", "End its name"),
        ("--known k.npy", "no meaning with simulation"),
        ("--captures list.csv --power 0", "no meaning with --captures"),
        ("--set symbol_rate=4e7", "Did you mean symbol_rate_hz"),
        ("--set roll_off", "KEY=LIST"),
        ("--set band2.qam=4", "lists 0 bands"),
        ("--set span_symbols=8.5", "whole numbers"),
        ("--set carrier_hz=1e6,2e6", "below 0 Hz"),
        ("--set roll_off=0.1,0.2 --cutoff 0.5,60e6", "fraction"),
        ("--captures list.csv --set roll_off=0.1", "no meaning with --captures"),
        ("--fec-limit 3.8", "FEC limit"),
        ("--cutoff 0.6 --power -50", "every row failed"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        run(f"sweep --link short.toml {options}")
