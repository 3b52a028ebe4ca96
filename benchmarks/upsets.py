"""How much of a capture random upsets spoil, and whether the figures stay true."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

import dmf
from benchmarks.tables import Row
from tests import upsets
from tests.bench import PAPER

FRAME, FRAMES = 10_000, 4
_LINKS = [(4, 0.8, 20), (4, 0.5, 25), (16, 0.7, 28), (16, 0.55, 30), (64, 0.7, 34), (64, 0.6, 36)]
_NEAR_PREAMBLE = 0.2  # the share of upsets that fall within 100 symbols of a preamble
_SLACK = 1.4  # times the symbols that the upsets themselves cover
_STRAYS = 10  # symbols that noise may spoil
_SETTLING = 300  # symbols after a preamble, by which the logic has taken its solution
_RUNS = [("dmf", 1, 300), ("dmf", 3, 150), ("rls", 3, 60), ("lms", 3, 60)]  # receiver, upsets, captures
_FIXED_RUNS = [("dmf", 1, 150), ("dmf", 3, 150)]


def upset_mixes(rng: np.random.Generator, fixed: bool = False) -> Iterator[Row]:
    for kind, count, captures in _FIXED_RUNS if fixed else _RUNS:
        passes: Counter[str] = Counter()
        for number in range(captures):
            passes.update(_checks(kind, fixed, *_LINKS[number % len(_LINKS)], count, rng))
        figures = {name: f"{passed} of {captures}" for name, passed in passes.items()}
        yield {"Receiver": kind + " --fixed" * fixed, "Upsets in a capture": count, **figures}


def _checks(
    kind: str, fixed: bool, qam: int, cutoff: float, esn0_db: float, count: int, rng: np.random.Generator
) -> dict[str, bool]:
    loop = upsets.Loop.random(rng, qam, FRAME, FRAMES, cutoff, rng.choice([0, 20, -80]))
    wave, allowed = loop.wave.copy(), _STRAYS
    for upset in rng.choice(upsets.UPSETS, count, replace=False):
        row = rng.integers(100, (FRAMES - 1) * FRAME - 1000)
        if rng.random() < _NEAR_PREAMBLE:
            row = rng.integers(1, FRAMES - 1) * FRAME + rng.integers(-100, 100)
        allowed += _SLACK * upset(wave, row, rng)
    receiver = dmf.Receiver(dmf.LinkConfig(qam=qam), kind, fixed=fixed)
    result = receiver.receive(PAPER.noisy(wave, esn0_db, rng), loop.frame)
    shares = upsets.wrong_bits(result, loop.sent[: FRAMES * FRAME], qam)
    shares = shares[np.arange(len(shares)) % FRAME >= result.known.train]
    checks = {
        "Rows in place": list(result.frame_starts[:FRAMES]) == list(range(0, FRAMES * FRAME, FRAME)),
        "Printed BER true": bool(abs(result.ber - shares.mean()) <= 0.02 * shares.mean() + 1e-4),
    }
    if fixed:  # the logic waits for a preamble, so an upset may cost the rest of its frame
        return checks | {"Last frame whole": bool(np.count_nonzero(shares[-FRAME + _SETTLING :]) <= _STRAYS)}
    return checks | {"Little else spoilt": bool(np.count_nonzero(shares) <= allowed)}
