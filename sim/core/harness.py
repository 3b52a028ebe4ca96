"""Plays converter codes through the simulated `dmf_top`, and compares it with the golden core."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from dmf.golden.core.dimensions import UPDATE_SYMBOLS, WINDOW_BLOCKS, dimensions
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings
from dmf.golden.formats import FEEDBACK_TAPS, LANES
from dmf.golden.period_counter import PeriodCounter
from dmf.golden.prbs_checker import PrbsChecker
from dmf_hls.catalogue import CORE_KERNELS
from dmf_host.canceller_words import to_words
from firmware.sources import write_sources
from sim.core.bench import TRACKING
from sim.runner import simulate

FIELDS = ("i", "q", "label", "locked", "framed", "position")


@dataclass(frozen=True)
class Play:
    """One run from reset. A `cut` one ends with the next reset, in mid-frame; any other ends in silence.

    `loads` has the canceller's weights by the clock at which the host starts to write them. Those of clock 0
    are in use before the first sample.
    """

    settings: Settings
    codes: np.ndarray
    stall_clocks: int = 0
    cut: bool = False
    loads: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    golden: np.ndarray
    simulated: np.ndarray  # (symbols, FIELDS)
    stream: np.ndarray  # (symbols, 2), as the output port gave them
    adoptions: np.ndarray  # (count, 2): the clock of the first symbol with new taps, and their source
    registers: dict


def run(design, plays, bus_period_ps=10_000, latencies=None):
    """One `Outcome` for each play. Raises AssertionError at the first difference.

    The design powers up at random before the first play.
    """
    assert plays
    model = design.model("dmf")
    stimuli = [_stimulus(design.link, play) for play in plays]
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, "plays", f"{number:03}") for number in range(len(plays))]
        for folder, play, codes in zip(folders, plays, stimuli, strict=True):
            _write(design.link, folder, play, codes)
        simulate(
            "core_bench",
            "sim.core.bench",
            [*write_sources(model, Path(scratch)), "sim/core/core_bench.sv"],
            kernels=[kernel.name for kernel in CORE_KERNELS],
            latencies=latencies,
            env={"DMF_PLAYS": folders[0].parent, "BUS_PERIOD_PS": bus_period_ps},
            build_args=["--no-public-flat-rw"],
            design=design,
            power_up_seed=sum(map(len, stimuli)),  # so that each test has its own
        )
        return [_checked(design, *run) for run in zip(folders, plays, stimuli, strict=True)]


def _stimulus(link, play):
    size = dimensions(link)
    losing_lock = 3 * WINDOW_BLOCKS * UPDATE_SYMBOLS * size.symbol_words
    silence = 0 if play.cut else LANES * (size.latency_words + losing_lock)
    return np.pad(play.codes.astype(np.int16), (0, silence - len(play.codes) % -LANES))


def _write(link, folder, play, codes):
    settings = play.settings
    folder.mkdir(parents=True)
    codes.reshape(-1, LANES)[:, ::-1].astype(">i2").tofile(folder / "words.bin")
    setup = {
        "mode": settings.mode,
        "qam": settings.qam_code,
        "preamble": np.frombuffer(settings.preamble_word.to_bytes(64, "little"), "<u4").tolist(),
        "override": [] if settings.override is None else settings.override.ravel().tolist(),
        "loads": [(clock, to_words(weights)) for clock, weights in play.loads.items()],
        "words": len(codes) // LANES,
        "stall_clocks": play.stall_clocks,
        "tap_words": 0 if play.cut else 2 * (link.tap_count + FEEDBACK_TAPS),
    }
    (folder / "setup.json").write_text(json.dumps(setup))


def _checked(design, folder, play, codes):
    def log(name, columns):
        return np.array((folder / name).read_text().split(), int).reshape(-1, columns)

    core = Core(design.link, design.model("dmf"), play.settings)
    renewals, pieces, done = log("renewals.txt", 1)[:, 0].tolist(), [], 0
    assert len(renewals) == len(play.loads), f"play {folder.name}: weights came into use at {renewals}"
    for (clock, weights), symbol in zip(play.loads.items(), renewals, strict=True):
        pieces.append(core.push(codes[done : LANES * clock]))
        core.canceller.load(weights, symbol)
        done = LANES * clock
    outcome = Outcome(
        np.concatenate([*pieces, core.push(codes[done:])]),
        log("symbols.txt", len(FIELDS)),
        log("stream.txt", 1).astype("<u4").view("<i2"),
        log("adoptions.txt", 2),
        json.loads((folder / "registers.json").read_text()),
    )
    _check_symbols(outcome, folder.name)
    expected = {"fir_error": 0, "prediction_late": 0}
    if not play.cut:
        checker = PrbsChecker(design.link.with_qam(play.settings.qam))
        checker.check(*(outcome.golden[name] for name in ("label", "position", "locked")))
        expected |= {name: getattr(core, name) for name in TRACKING}
        expected |= {"bits": checker.bits, "bit_errors": checker.errors}
        if outcome.golden["framed"].any():
            expected["taps"] = core.taps.ravel().tolist()
        _check_periods(outcome, folder.name)
    for name, value in expected.items():
        assert outcome.registers[name] == value, f"play {folder.name}: {name} is {outcome.registers[name]}"
    return outcome


def _check_periods(outcome, name):
    """The periods go on while the bench reads the registers, so their latch falls among the extra ones."""
    simulated, counter = np.rec.fromarrays(outcome.simulated.T, names=FIELDS), PeriodCounter()
    counter.count(outcome.golden)
    possible = [(counter.lost, counter.frame_period)]
    for at in range(len(outcome.golden), len(simulated)):
        counter.count(simulated[at : at + 1])
        possible.append((counter.lost, counter.frame_period))
    found = outcome.registers["lost_symbols"], outcome.registers["frame_period"]
    assert found in possible, f"play {name}: lost_symbols and frame_period are {found}"
    on_the_way = len(simulated) - len(outcome.stream) - outcome.registers["dropped_symbols"]
    assert 0 <= on_the_way <= 1, f"play {name}: {on_the_way:,} symbols neither came nor count as dropped"


def _check_symbols(outcome, name):
    golden = np.stack([outcome.golden[name] for name in FIELDS], axis=1)
    count = min(len(golden), len(outcome.simulated))
    wrong = np.flatnonzero((golden[:count] != outcome.simulated[:count]).any(axis=1))
    assert not len(wrong), (
        f"play {name}: symbol {wrong[0]:,} is {outcome.simulated[wrong[0]]}, not {golden[wrong[0]]} {FIELDS}"
    )
    assert len(outcome.stream), f"play {name}: nothing came out of the port"
    assert 0 < count == len(golden), f"play {name}: {count:,} symbols came, not {len(golden):,}"
    remaining = iter(outcome.simulated[:, :2].tolist())
    assert all(word in remaining for word in outcome.stream.tolist()), f"play {name}: the output is corrupt"
