"""Runs vectors through one kernel in stream_bench.sv."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from dmf_hls.catalogue import FEATURES, FIR
from dmf_hls.vectors import Vectors, hex_lines
from sim.runner import simulate

SLOWEST_CALL_CLOCKS = 20_000


@dataclass
class Play:
    """Vectors that follow a reset. With `cut_short`, the next reset comes as soon as the input has ended."""

    vectors: Vectors
    idle_percent: int = 0
    stall_percent: int = 0
    cut_short: bool = False


def check(design, kernel, *plays, latency=None):
    """Raise AssertionError unless the kernel gives exactly the expected words in each play."""
    assert plays
    assert all(len(play.vectors.expected) or play.cut_short for play in plays), "a play expects nothing"
    assert not plays[-1].cut_short
    per_call = kernel.words_per_call(design.link)
    with tempfile.TemporaryDirectory() as scratch:
        for number, play in enumerate(plays):
            words = len(play.vectors.stimulus)
            calls = 1 + (kernel is not FIR) * words // per_call
            settings = {
                "idle_percent": play.idle_percent,
                "stall_percent": play.stall_percent,
                "pause_every": per_call if kernel is FEATURES else 0,
                "at_line_rate": not kernel.model_kind and not play.stall_percent,
                "most_clocks": 4 * words + SLOWEST_CALL_CLOCKS * calls,
                "linger_clocks": 0 if play.cut_short else SLOWEST_CALL_CLOCKS // 2,
            }
            folder = Path(scratch, f"{number:03}")
            folder.mkdir()
            (folder / "settings.json").write_text(json.dumps(settings))
            (folder / "stimulus.txt").write_text(hex_lines(play.vectors.stimulus))
            (folder / "expected.txt").write_text(hex_lines(play.vectors.expected))
        simulate(
            "stream_bench",
            "sim.kernels.bench",
            ["sim/kernels/stream_bench.sv"],
            kernels=[kernel.name],
            parameters={"IN_W": kernel.takes.width, "OUT_W": kernel.gives.width},
            latencies={kernel.name: latency} if latency else {},
            env={"DMF_PLAYS": scratch},
            build_args=[f"-DKERNEL={kernel.name}"],
            design=design,
        )


def interrupted(vectors, words):
    """The first `words` of the stimulus, which must be too few for any output, and then a reset."""
    return Play(Vectors(vectors.stimulus[:words], vectors.expected[:0]), cut_short=True)
