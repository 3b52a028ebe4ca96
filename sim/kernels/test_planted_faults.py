"""A bench that cannot fail proves nothing: one wrong bit in a copy of each kernel must turn it red."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from dmf_hls import vitis
from dmf_hls.catalogue import FEATURES, FIR, PAPER_NETWORK, PREDICTOR
from dmf_hls.vectors import vectors_for
from sim.design import design
from sim.kernels.streams import Play, check
from sim.runner import chosen_rtl


@pytest.mark.skipif(chosen_rtl() != "dpi", reason="the faults are planted in the C++")
@pytest.mark.parametrize(
    ("kernel", "file", "right", "wrong"),
    [
        (FIR, "fir.cpp", "write_bank, tap)", "write_bank, Tap(tap ^ (column == 5)))"),
        (FEATURES, "front.h", "(HILBERT[odd / 2])", "(HILBERT[odd / 2] ^ (odd == 1))"),
        (PREDICTOR, "predictor.cpp", "(BASIS[rom], n)", "(BASIS[rom], n) ^ (rom == 2)"),
        (PAPER_NETWORK, "inference.h", "features.read()", "features.read() ^ (feature == 14)"),
    ],
    ids=["fir", "features", "predictor", "paper_network"],
)
def test_one_wrong_bit_turns_the_bench_red(kernel, file, right, wrong, tmp_path):
    copy = tmp_path / kernel.name
    shutil.copytree(design().project(kernel.name), copy, ignore=shutil.ignore_patterns(vitis.WORKSPACE))
    text = (copy / file).read_text()
    assert text.count(right) == 1
    (copy / file).write_text(text.replace(right, wrong))
    vectors = vectors_for(kernel, design().link, design().network(kernel), np.random.default_rng(0))
    with pytest.raises(AssertionError, match="outputs differ"):
        check(replace(design(), projects=tmp_path), kernel, Play(vectors))
