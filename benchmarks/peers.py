"""Other projects doing the same jobs. One that times itself gives None if it is not installed."""

import itertools
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

import numpy as np
from scipy import fft, signal

import dmf
from benchmarks.timing import best_seconds
from benchmarks.trials import Trial
from dmf.dsp.arrays import ComplexArray, FloatArray, RealArray
from dmf.link.config import LinkConfig
from dmf.link.filters import low_pass_taps
from dmf.link.qam import constellation
from dmf.link.slicer import nearest_points
from dmf.receive.reception import Reception
from dmf.sweep.oracles import oracles

# GNU Radio is not on PyPI, so it runs in the Python that has it. The figure is what one more filter
# adds to a graph, which leaves out the source.
_GNURADIO = """
import sys, time
import numpy as np
from gnuradio import blocks, filter, gr

def seconds(filters, count, tap_count, stride):
    graph, source = gr.top_block(), blocks.null_source(4)
    head = blocks.head(4, count)
    head.set_min_output_buffer(1 << 17)
    graph.connect(source, head)
    for _ in range(filters):
        pair = filter.fir_filter_fcc(stride, np.exp(0.25j * np.arange(tap_count)))
        graph.connect(head, pair, blocks.null_sink(8))
    start = time.perf_counter()
    graph.run()
    return time.perf_counter() - start

job = [int(word) for word in sys.argv[1:]]
print((min(seconds(4, *job) for _ in range(3)) - min(seconds(1, *job) for _ in range(3))) / 3)
"""


def gnuradio_filter(count: int, tap_count: int, stride: int) -> float | None:
    """Set GNURADIO_PYTHON to a Python that can import it."""
    python, repeats = os.environ.get("GNURADIO_PYTHON", sys.executable), max(1, 10**8 // count)
    if subprocess.run([python, "-c", "import gnuradio"], capture_output=True, check=False).returncode:
        return None
    job = [str(count * repeats), str(tap_count), str(stride)]
    return float(subprocess.check_output([python, "-c", _GNURADIO, *job], text=True).split()[-1]) / repeats


def opticommpy_dfe(symbols: ComplexArray, qam: int) -> float | None:
    """Its adaptive DFE alone, on one sample a symbol, with 8 forward and 6 feedback taps."""
    if not find_spec("optic"):
        return None
    from optic.dsp.equalization import dfe
    from optic.utils import parameters

    settings = parameters()
    vars(settings).update(nTapsFF=8, nTapsFB=6, M=qam, constType="qam", nTrain=64, trainingMode="fulltime")
    symbols = symbols.astype(np.complex64)
    return best_seconds(lambda: dfe(symbols, symbols, settings))


def opticommpy_mlse(result: Reception) -> float | None:
    """Seconds for each symbol, of its Viterbi search alone, with no soft output.

    It gets the pair's output with all but the first two feedback taps already taken off, or the first one
    above 16-QAM: its work grows as the order to the power of one more than that.
    """
    if not find_spec("optic"):
        return None
    from optic.comm.modulation import mlse

    response = np.r_[1, result.feedback_taps[: 2 if result.link.qam <= 16 else 1]]
    decided = nearest_points(result.link, result.symbols)
    heard = result.symbols + np.convolve(decided, response)[: len(decided)] - decided
    return best_seconds(lambda: mlse(heard, response, constellation(result.link).copy())) / len(heard)


def opticommpy_volterra(trial: Trial) -> float | None:
    """Its least EVM over a grid of settings.

    It is for real signals, so it equalises the waveform, at four samples a symbol. It is told what was sent
    in the first half of the frame, five times over. The feedback oracle then decides the second half.
    """
    if not find_spec("optic"):
        return None
    from optic.dsp.equalization import volterra
    from optic.utils import parameters

    link, step, half = trial.link, trial.link.samples_per_symbol // 4, len(trial.sent) // 2
    start = round(dmf.Receiver(link, "cmf").receive(trial.capture, trial.sent).start_sample)
    wanted = dmf.modulate(link, trial.sent)[::step]
    heard = signal.resample_poly(trial.capture[start:] - trial.capture.mean(), 1, step)[: len(wanted)]
    evms = []
    for taps, order, mu in itertools.product(
        ((31, 5, 3), (31, 9, 5), (41, 15, 7)), (2, 3), (0.01, 0.03, 0.1, 0.3)
    ):
        settings = parameters()
        vars(settings).update(zip(("n1Taps", "n2Taps", "n3Taps"), taps, strict=True), order=order, mu=mu)
        vars(settings).update(nTrain=len(wanted) // 2, preconvIters=5, trainingMode="data-aided")
        with np.errstate(all="ignore"):
            output = volterra(heard, wanted, settings)[0]
        if np.isfinite(output).all():
            with suppress(dmf.DmfError):
                evms.append(
                    oracles(link, signal.resample_poly(output, step, 1), trial.sent[half:]).evm_percent(
                        "feedback"
                    )
                )
    return min(evms)


def scipy_pair(taps: ComplexArray, samples: FloatArray, stride: int) -> list[FloatArray]:
    """Two real calls, which take a third of the time of one complex call."""
    return [signal.upfirdn(branch, samples, down=stride) for branch in (taps.real, taps.imag)]


def scipy_low_pass(link: LinkConfig, samples: RealArray) -> FloatArray:
    return signal.oaconvolve(samples - samples.mean(), low_pass_taps(link), "same")


def scipy_features(link: LinkConfig, cleaned: FloatArray) -> FloatArray:
    """The paper's features as one would first write them, with one FFT in each segment."""
    cleaned = cleaned.reshape(4, -1)
    x = (cleaned - cleaned.mean(axis=1, keepdims=True)) / cleaned.std(axis=1, keepdims=True)
    square, envelope, lag = x * x, np.abs(signal.hilbert(x)), link.samples_per_symbol
    share = np.abs(fft.rfft(x[:, :4096] * np.hanning(4096))) ** 2
    share /= share.sum(axis=1, keepdims=True)
    frequency = fft.rfftfreq(4096, link.bandwidth_hz / link.sample_rate_hz)
    centroid, logarithm, power = share @ frequency, np.log2(share), square.mean(axis=1)
    features = [
        *(np.sqrt(power), power, (square * x).mean(axis=1), (square * square).mean(axis=1) - 3),
        *(envelope.mean(axis=1), centroid, np.sqrt(share @ frequency**2 - centroid**2)),
        frequency[(share.cumsum(axis=1) > 0.85).argmax(axis=1)],
        2 ** logarithm.mean(axis=1) / share.mean(axis=1),
        -(share * logarithm).sum(axis=1),
        (share > share.max(axis=1, keepdims=True) / 2).sum(axis=1) * frequency[1],
        *(square.max(axis=1) / power, square.max(axis=1)),
        *((x[:, n:] * x[:, :-n]).mean(axis=1) for n in (1, lag)),
        envelope.max(axis=1) / envelope.mean(axis=1),
    ]
    return np.mean(features, axis=1)
