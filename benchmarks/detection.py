"""What sequence detection and cancelling distortion give. Each function gives the rows of one table."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

import dmf
from benchmarks import peers
from benchmarks.tables import Row
from benchmarks.trials import distorted_trials, make_trial
from dmf.engines.adaptive import engine
from dmf.files.models import packaged_model
from dmf.learn.families import HELD_OUT, trained_channel
from dmf.link.fec import Fec
from dmf.link.known import Known
from dmf.link.playback import Playback
from dmf.measure.bounds import flat_gmi, matched_filter_esn0_db
from dmf.receive.engine import Options
from dmf.receive.reception import Reception
from dmf.receive.stream import Stream
from dmf.sweep.rows import Scorer
from dmf.sweep.sensitivity import sensitivity_db

_COUNTING_SIGMAS = 3  # errors come in bursts, so their count varies more than its square root
_ESN0_RANGES_DB = {4: (8, 22), 16: (16, 30), 64: (22, 36)}


def sensitivity(_: np.random.Generator) -> Iterator[Row]:
    """The Es/N0 at which the counted BER is the FEC limit's."""
    for cutoff, qam in itertools.product((0.5, 0.6), (4, 16, 64)):
        link = dmf.LinkConfig(qam=qam)
        simulator, row = dmf.Simulator(link, dmf.band_limit(link, cutoff)), {}
        for name, frames in (("paper", 3), ("rls", 10), ("oracle-feedback", 1), ("dmf", 100)):
            found = sensitivity_db(simulator, Scorer((name,)), frames)
            row[name] = "never" if found is None else f"{found:.{2 if name == 'dmf' else 1}f}"
        bound = matched_filter_esn0_db(link, simulator.channel, Fec.limit)
        yield {"Cutoff": str(cutoff), "QAM": qam, **row, "matched-filter bound": f"{bound:.1f}"}


def gmi(_: np.random.Generator) -> Iterator[Row]:
    """On a flat channel, over 20 frames."""
    for qam, esn0s_db in ((4, (3, 6, 9)), (16, (9, 12, 15)), (64, (14, 18, 21)), (256, (23, 27))):
        for esn0_db in esn0s_db:
            link = dmf.LinkConfig(qam=qam)
            samples = Playback(dmf.Simulator(link, esn0_db=esn0_db), 20).read()
            frame = dmf.frame_symbols(link)
            told, blind = (dmf.Receiver(link).receive(samples, known) for known in (frame, frame[:64]))
            figures = {
                "Theory": flat_gmi(link, esn0_db),
                "Counted": told.gmi,
                "From the preamble alone": blind.gmi,
            }
            yield {"QAM": qam, "Es/N0": esn0_db, "BER": f"{told.ber:.1e}", **figures}


def linear_links(rng: np.random.Generator, count: int = 200) -> Iterator[Row]:
    """Each stage turned on in turn, on the same captures of random linear channels."""
    stages = {"slicer": (False, False), "Sequence detection": (True, False), "Cancelling": (True, True)}
    results: dict[str, list[Reception]] = {name: [] for name in stages}
    families = itertools.cycle([*HELD_OUT, trained_channel])
    while len(results["slicer"]) < count:
        link = dmf.LinkConfig(qam=int(rng.choice(list(_ESN0_RANGES_DB))))
        trial = make_trial(link, next(families)(link, rng), rng.uniform(*_ESN0_RANGES_DB[link.qam]), rng)
        with suppress(dmf.NoFrameError):  # the frame search, which comes before both stages, found nothing
            for name, (searches, cancels) in stages.items():
                run = partial(engine.run, Options(packaged_model("dmf"), searches=searches, cancels=cancels))
                stream = Stream(
                    link, name, run, Known(trial.sent, link.preamble_symbols), link.sample_rate_hz, name
                )
                stream.push(trial.capture)
                stream.finish()
                results[name].append(stream.reception())
    for before, name in itertools.pairwise(stages):
        old, new = (
            np.array([(r.bit_errors, r.evm_percent) for r in results[each]]).T for each in (before, name)
        )
        spread = _COUNTING_SIGMAS * np.sqrt(old[0] + 1)
        yield {
            "Stage": name,
            "Fewer errors": int(np.sum(new[0] < old[0] - spread)),
            "More errors": int(np.sum(new[0] > old[0] + spread)),
            "Worst EVM ratio": float((new[1] / old[1]).max()),
            "Found distortion": sum(result.distortion_dbc is not None for result in results[name]),
        }


def distortion(rng: np.random.Generator) -> Iterator[Row]:
    """EVM in percent over one frame."""
    for name, trial in distorted_trials(rng).items():
        evms = {
            kind: trial.received_evm_percent(dmf.Receiver(trial.link, kind))
            for kind in ("rls", "volterra", "dmf")
        }
        theirs = peers.opticommpy_volterra(trial)
        dbc = dmf.Receiver(trial.link).receive(trial.capture, trial.sent).distortion_dbc
        figures = {"feedback oracle": trial.oracle_evm_percent(), "OptiCommPy's Volterra": theirs, **evms}
        texts = {title: "not installed" if evm is None else f"{evm:.1f}" for title, evm in figures.items()}
        yield {"Link": name, "dBc": "none" if dbc is None else f"{dbc:.0f}", **texts}
