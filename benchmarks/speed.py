"""`make bench`: each job beside its peer, in one run. Name jobs to run only those. Linux only."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dmf
from benchmarks import peers
from benchmarks.tables import Row, markdown_lines
from benchmarks.timing import best_seconds, command_seconds, cores, once
from benchmarks.trials import DISTORTED
from dmf.dsp.arrays import IntArray, RealArray
from dmf.dsp.fir import filter_pair
from dmf.files.models import packaged_model
from dmf.files.samples import Capture
from dmf.golden.core.receiver import Core
from dmf.golden.core.settings import Settings
from dmf.link.decoded import Decoded
from dmf.link.filters import clean
from dmf.link.playback import Playback
from dmf.link.pulse import matched_taps
from dmf.network.features import extract_features
from dmf.network.inference import predict
from dmf.receive.playing import RowSink

LINK = dmf.LinkConfig(qam=16)
STEP = LINK.samples_per_symbol


def codes(frames: int) -> IntArray:
    """ADC codes of the product's frame at cutoff 0.6, 28 dB and 20 ppm, starting just before a preamble."""
    simulator = dmf.Simulator(LINK, dmf.band_limit(LINK, 0.6), 28, clock_ppm=20)
    waveform = dmf.modulate(LINK, dmf.frame_symbols(LINK))
    return (1000 * simulator.send(waveform, frames * len(waveform) + 2000, -1000.5)).astype(np.int16)


def rate_row(
    job: str, count: int, unit: str, ours: float, peer: str = "", theirs: float | None = None
) -> Row:
    def rate(seconds: float) -> str:
        millions = count / seconds / 1e6
        return f"{millions:,.{0 if millions > 100 else 1 if millions > 0.5 else 3}f} {unit}"

    other = f"{peer}: {rate(theirs) if theirs else 'not installed'}" if peer else ""
    return row(job, rate(ours), other, theirs and theirs / ours)


def row(job: str, ours: str, peer: str = "", ratio: float | None = None) -> Row:
    return {"Job": job, "dmf": ours, "Peer": peer, "Times as fast": f"{ratio:.1f}" if ratio else ""}


def pair(_: Path) -> Iterator[Row]:
    taps = matched_taps(LINK).astype(np.complex64)
    for frames in (1, 100):
        samples = codes(frames).astype(np.float32)
        with cores(1):
            ours = best_seconds(partial(filter_pair, samples, taps, STEP))
            rivals = {
                "scipy.signal.upfirdn": best_seconds(partial(peers.scipy_pair, taps, samples, STEP)),
                "GNU Radio with VOLK": peers.gnuradio_filter(len(samples), len(taps), STEP),
            }
        for peer, theirs in rivals.items():
            yield rate_row(
                f"Filter pair, {len(samples):,} samples, one core", len(samples), "MS/s", ours, peer, theirs
            )


def receiver(_: Path) -> Iterator[Row]:
    """The steady state: what a long capture takes beyond a short one. Bit errors are counted as it goes."""
    short, long, decoder = codes(100), codes(1000), dmf.Receiver(LINK)
    count = (len(long) - len(short)) // STEP
    with cores(1):
        theirs = peers.opticommpy_dfe(decoder.receive(short).symbols, LINK.qam)
    theirs = theirs and theirs * count / (len(short) / STEP)
    for core_count in (1, 2):
        with cores(core_count):
            times = [best_seconds(partial(decoder.receive, x, sink=len), 4) for x in (short, long)]
        job = f"Default receiver, samples to counted bits, {('one core', 'two cores')[core_count - 1]}"
        yield rate_row(job, count, "Msym/s", times[1] - times[0], "OptiCommPy's DFE alone", theirs)
    seconds = best_seconds(partial(decoder.receive, codes(1)))
    yield row("Default receiver, search and lock on one frame", f"{1e3 * seconds:.0f} ms")


def steady_seconds(
    decoder: dmf.Receiver, samples: RealArray, rate_hz: float | None = None, sink: RowSink = id
) -> float:
    """What a capture takes beyond its first fifth, which holds the search and the first lock."""
    whole, first = (
        best_seconds(partial(decoder.outcomes, Capture(part, rate_hz), {0: None}, sinks={0: sink}), 3)
        for part in (samples, samples[: len(samples) // 5])
    )
    return whole - first


def harder(_: Path) -> Iterator[Row]:
    """The steady state on float32 samples and two cores."""
    cases = {
        "Default receiver, float32 samples": ("dmf", LINK, 28, 500, None),
        "Default receiver, float32 samples at 2.5 GS/s": ("dmf", LINK, 28, 250, 2.5e9),
        "Default receiver, 32-QAM": ("dmf", LINK.with_qam(32), 32, 500, None),
        "Default receiver, a closed eye": ("dmf", LINK.with_qam(4), 6, 300, None),
        "`lms`": ("lms", LINK, 28, 100, None),
        "`rls`": ("rls", LINK, 28, 100, None),
    }
    for job, (kind, link, esn0_db, frames, rate_hz) in cases.items():
        simulator = dmf.Simulator(link, dmf.band_limit(link, 0.6), esn0_db, clock_ppm=20)
        samples = Playback(simulator, frames, rate_hz).read()
        with cores(2):
            seconds = steady_seconds(dmf.Receiver(link, kind), samples, rate_hz)
        yield rate_row(job, frames * link.frame_symbols * 4 // 5, "Msym/s", seconds)


def limit(_: Path) -> Iterator[Row]:
    """The steady state at a BER near 3e-3, with every bit's LLR, on two cores."""
    for qam, cutoff, esn0_db in ((4, 0.5, 15), (16, 0.6, 18.6), (16, 0.5, 23), (64, 0.5, 29.5)):
        link, frames = LINK.with_qam(qam), 150
        samples = Playback(
            dmf.Simulator(link, dmf.band_limit(link, cutoff), esn0_db, clock_ppm=20), frames
        ).read()
        decoder, count = dmf.Receiver(link), frames * link.frame_symbols * 4 // 5
        with cores(2):
            seconds = steady_seconds(decoder, samples, sink=Decoded.llrs)
            theirs = peers.opticommpy_mlse(decoder.receive(samples[: len(samples) // 50]))
        job = f"At the FEC limit, to LLRs: {qam}-QAM, cutoff {cutoff}"
        yield rate_row(job, count, "Msym/s", seconds, "OptiCommPy's MLSE alone", theirs and theirs * count)


def distorted(folder: Path) -> Iterator[Row]:
    for name in ("LED, drive 0.5", "Laser, drive 0.45, cutoff 0.6"):
        optics, cutoff, qam, esn0_db = DISTORTED[name]
        link, frames = LINK.with_qam(qam), 100
        channel = dmf.band_limit(link, cutoff) if cutoff else np.ones(1)
        simulator = dmf.Simulator(link, channel, esn0_db, clock_ppm=20, optics=optics)
        samples = Playback(simulator, frames).read()
        with cores(2):
            seconds = steady_seconds(dmf.Receiver(link), samples)
        job = f"Cancelling distortion: {name}, {qam}-QAM"
        yield rate_row(job, frames * link.frame_symbols * 4 // 5, "Msym/s", seconds)
        np.save(folder / "frame.npy", Playback(simulator).read())
        yield row(
            "`dmf receive`, one frame of that",
            f"{command_seconds('receive', folder / 'frame.npy', '--qam', qam):.2f} s",
        )


def features(_: Path) -> Iterator[Row]:
    # Once glibc has freed a block this large it keeps its pages. Without that, the peer takes twice as long.
    np.empty(30 << 20, np.uint8)
    samples, model = codes(1)[: 10_000 * STEP], packaged_model("paper")
    cleaned, theirs_cleaned = clean(LINK, samples), peers.scipy_low_pass(LINK, samples)
    jobs: dict[str, tuple[Callable[[], object], ...]] = {
        "Features and network": (
            lambda: predict(model, extract_features(LINK, cleaned)),
            lambda: predict(model, peers.scipy_features(LINK, theirs_cleaned)),
        ),
        "The low-pass before them": (
            partial(clean, LINK, samples),
            partial(peers.scipy_low_pass, LINK, samples),
        ),
    }
    for job, rivals in jobs.items():
        with cores(1):
            ours, theirs = (1e3 * best_seconds(rival) for rival in rivals)
        yield row(
            f"{job}, 10,000 symbols, one core",
            f"{ours:.2f} ms",
            f"plain SciPy: {theirs:.1f} ms",
            theirs / ours,
        )


def golden(_: Path) -> Iterator[Row]:
    samples, model = codes(100), packaged_model("dmf")
    settings = Settings.for_link(LINK)
    with cores(1):
        seconds = best_seconds(lambda: Core(LINK, model, settings).push(samples))
    yield rate_row("Golden model of the core, one core", len(samples) // STEP, "Msym/s", seconds)


def commands(folder: Path) -> Iterator[Row]:
    np.save(folder / "frame.npy", codes(1))
    yield row("`dmf --help`", f"{command_seconds('--help'):.2f} s")
    for flags in ("", " --receiver paper", " --fixed"):
        seconds = command_seconds("receive", folder / "frame.npy", "--qam", LINK.qam, *flags.split())
        yield row(f"`dmf receive{flags}`, one frame", f"{seconds:.2f} s")


def large(folder: Path) -> Iterator[Row]:
    waveform = dmf.modulate(LINK, dmf.frame_symbols(LINK))
    loop = (
        1000 * dmf.Simulator(LINK, dmf.band_limit(LINK, 0.6), 28).send(waveform, 50 * len(waveform))
    ).astype("<i2")
    for gigabytes in (0.5, 2):
        with (folder / "large.bin").open("wb") as file:
            file.writelines([loop.data] * round(gigabytes * 1e9 / loop.nbytes))
            os.fsync(file.fileno())  # or the kernel's writing would be timed too
        seconds, megabytes = once(
            "receive", folder / "large.bin", "--qam", LINK.qam, "--out", folder / "out.npy"
        )
        yield row(f"`dmf receive --out`, a {gigabytes} GB capture", f"{seconds:.1f} s, {megabytes:.0f} MB")


def csv(folder: Path) -> Iterator[Row]:
    path, volts = folder / "scope.csv", (codes(42)[: 10**7] / 4095).tolist()
    forms = {"as oscilloscopes print it": "{:.9e},{:.5e}\r\n", "with every digit": "{},{}\n"}
    for name, form in forms.items():
        with path.open("w", newline="") as file:
            file.write("time,volts\n")
            file.writelines(form.format(n / LINK.sample_rate_hz, value) for n, value in enumerate(volts))
        with cores(1):
            ours = best_seconds(lambda: dmf.read_capture(path).read(), 8)
            theirs = best_seconds(partial(pd.read_csv, path), 8)
        yield row(
            f"A CSV of 10 million rows, {name}, one core",
            f"{ours:.2f} s",
            f"pandas.read_csv: {theirs:.2f} s",
            theirs / ours,
        )


def training(folder: Path) -> Iterator[Row]:
    for kind, peer in (("paper", "the paper reports 120 s on its own machine"), ("dmf", "")):
        yield row(
            f"`dmf train --receiver {kind}`",
            f"{once('train', '--receiver', kind, '--out', folder)[0]:.0f} s",
            peer,
        )


JOBS = {
    job.__name__: job
    for job in (pair, receiver, harder, limit, distorted, features, golden, commands, large, csv, training)
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - JOBS.keys():
        sys.exit(f"error: there is no job called {unknown.pop()}; choose from {', '.join(JOBS)}.")
    with tempfile.TemporaryDirectory() as scratch:
        for line in markdown_lines(
            made for name in sys.argv[1:] or JOBS for made in JOBS[name](Path(scratch))
        ):
            print(line, flush=True)
