"""What users stored with a release opens whole. The folder beside this file holds what that commit wrote."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dmf
from tests.bench import paper_capture
from tests.cli.test_receive import dmf as command

STORED = Path(__file__).with_name("4be97b5")
FRAME_DIGESTS = {
    4: "986886a442bd9f7b",
    8: "8a6bad072e5a0ee2",
    16: "f32bc91200e3c30d",
    32: "d202c87537819ba7",
    64: "d820035e65a7fc82",
    128: "d35cb9b6d7617cb5",
    256: "295b1b459671cb28",
}


@pytest.mark.parametrize("qam", FRAME_DIGESTS)
def test_dmfs_own_frame_is_the_same(qam):
    levels = np.rint(1e4 * dmf.frame_symbols(dmf.LinkConfig(qam=qam)).view(float)).astype("<i4")
    assert hashlib.sha256(levels.tobytes()).hexdigest()[:16] == FRAME_DIGESTS[qam]


@pytest.mark.parametrize(("kind", "evm_percent"), [("dmf", 9.5), ("paper", 15)])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_model_still_equalises(kind, evm_percent, fixed):
    capture, sent = paper_capture(0, count=30_000)
    receiver = dmf.Receiver(
        None, kind, STORED / f"{kind}.safetensors", fixed, blind=kind == "dmf" and not fixed
    )
    assert receiver.receive(capture, sent).evm_percent < evm_percent * (1.2 if fixed else 1)


def test_a_sigmf_capture_brings_its_link_and_symbols():
    capture, link = dmf.read_capture(STORED / "capture.sigmf-meta"), dmf.read_link(STORED / "link.toml")
    assert capture.link == link == dmf.LinkConfig(1e9, 250e6, 170e6, qam=16, frame_symbols=600)
    np.testing.assert_allclose(capture.known, dmf.frame_symbols(link))
    result = dmf.Receiver(link).receive(capture)
    assert (result.bits >= 4 * (600 - 64), result.ber) == (True, 0)


def test_a_sweep_table_has_every_column_that_it_had_with_the_same_meaning(tmp_path):
    assert command("sweep", "--cutoff", "0.7,0.9", folder=tmp_path).returncode == 0
    stored, fresh = pd.read_csv(STORED / "sweep.csv"), pd.read_csv(tmp_path / "sweep.csv")
    pd.testing.assert_frame_equal(fresh[stored.columns], stored, rtol=0.01)
