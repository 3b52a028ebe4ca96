import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dmf_hls import flow, vitis
from dmf_hls.catalogue import FIR, KERNELS
from dmf_hls.counts import read_counts
from dmf_hls.vectors import vectors_for
from sim.design import Design
from sim.kernels.streams import Play, check


@pytest.mark.skipif(bool(os.environ.get("DMF_BUILD")), reason="`make sim` tests the link that was built")
def test_128_taps_go_from_their_toml_through_training_and_hls_to_the_benches(tmp_path, monkeypatch):
    link_file = Path(__file__).with_name("second_link.toml")
    subprocess.run(["dmf", "train", "--link", link_file, "--blocks", "50", "--out", tmp_path], check=True)
    monkeypatch.setattr(vitis, "is_installed", lambda: False)
    trained = flow.load_design(tmp_path)
    assert (trained.link.samples_per_symbol, trained.link.tap_count) == (16, 128)
    flow.build(trained, tmp_path / "hls", print)
    assert read_counts(tmp_path / "hls" / FIR.name).multipliers == 72

    design, rng = Design(trained.link, trained.models, tmp_path / "hls"), np.random.default_rng(1)
    for kernel in KERNELS.values():
        check(design, kernel, Play(vectors_for(kernel, design.link, design.network(kernel), rng)))
