"""Faults of the machine, which must be named as plainly as those of a file."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

DMF = Path(sys.executable).with_name("dmf")


def run(folder, command, limit=(resource.RLIMIT_CORE, 0), stdout=subprocess.PIPE):
    return subprocess.run(
        [DMF, *command.split()],
        cwd=folder,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(limit[0], (limit[1], limit[1])),
    )


@pytest.mark.parametrize("name", ["w.npy", "w.csv", "w.mat", "w.bin", "w.sigmf-data"])
def test_a_failed_write_names_its_file_and_keeps_the_old_one(tmp_path, name):
    (tmp_path / name).write_text("old")
    done = run(tmp_path, f"transmit {name}", (resource.RLIMIT_FSIZE, 100_000))
    assert (done.returncode, done.stderr) == (1, f"error: cannot write {name}: File too large.\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_that_cannot_be_made_names_the_file_in_it(tmp_path):
    (tmp_path / "runs").touch()
    assert run(tmp_path, "transmit runs/w.npy").stderr.startswith("error: cannot write runs/w.npy: ")


def test_a_full_temporary_folder_is_named(tmp_path):
    (tmp_path / "c.csv").write_text("0.5\n-0.5\n" * 600_000)
    assert (
        "cannot write a temporary file in"
        in run(tmp_path, "inspect c.csv", (resource.RLIMIT_FSIZE, 9)).stderr
    )


def test_a_full_standard_output_is_named(tmp_path):
    np.save(tmp_path / "c.npy", np.sin(np.arange(100)))
    with Path("/dev/full").open("w") as full:
        done = run(tmp_path, "inspect c.npy", stdout=full)
    assert (done.returncode, done.stderr) == (
        1,
        "error: cannot write the command's output: No space left on device.\n",
    )


def test_a_loop_for_the_fastest_generators_is_made_in_4_gb(tmp_path):
    done = run(tmp_path, "transmit w.bin --rate 256e9 --cutoff 0.7", (resource.RLIMIT_AS, 4_000_000_000))
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "w.bin").stat().st_size / 2 == pytest.approx(10_000 * 24 * 256 / 1.233333, rel=1e-6)
    (tmp_path / "w.bin").unlink()
