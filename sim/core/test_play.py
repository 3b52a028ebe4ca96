import subprocess
import sys

import numpy as np

from sim.cache import ROOT
from sim.core.signals import signal
from sim.design import design


def play(path):
    command = [sys.executable, "-m", "sim.core.play", path]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def test_a_capture_plays_through_the_simulated_core(tmp_path):
    np.save(tmp_path / "scope.npy", signal(design().link, 2000) * 1e-4 + 0.3)
    done = play(tmp_path / "scope.npy")
    assert done.returncode == 0, done.stderr
    assert "symbols of the simulated core equal those of --fixed" in done.stdout


def test_a_capture_with_no_frame_gets_one_error(tmp_path):
    np.save(tmp_path / "scope.npy", np.zeros(100_000))
    done = play(tmp_path / "scope.npy")
    assert done.returncode == 1
    assert done.stderr.startswith("error: ")
