import tracemalloc

import numpy as np
import pytest

import dmf
from tests.bench import DAQ3_HZ, PAPER, paper_capture, square_qam


@pytest.fixture(scope="module")
def eventful():
    """Three frames with a clock offset, a dropout and a change of channel."""
    rng = np.random.default_rng(0)
    frame = square_qam(4, 9000, rng)
    wave = PAPER.send(np.tile(frame, 3), ppm=2)
    wave = np.concatenate(
        [PAPER.limited(wave, 0.8)[:300_000], np.zeros(30_000), PAPER.limited(wave, 0.7)[330_000:]]
    )
    return (500 * PAPER.noisy(wave, 25, rng)).astype(np.int16), frame


@pytest.mark.parametrize(
    ("kind", "rate_hz"), [("dmf", None), ("dmf", DAQ3_HZ * 1.00001), ("paper", None), ("lms", None)]
)
@pytest.mark.parametrize("seed", range(3))
def test_chunking_changes_nothing(eventful, kind, rate_hz, seed):
    capture, frame = eventful
    receiver, rng = dmf.Receiver(kind=kind), np.random.default_rng(seed)
    whole = receiver.receive(capture, frame, rate_hz)
    cuts = np.sort(np.append(rng.integers(len(capture), size=10 ** (seed + 1)), [0, 0, 1, 2, len(capture)]))
    stream = receiver.stream(frame, rate_hz)
    pieces = [stream.push(chunk) for chunk in np.split(capture, cuts)]
    np.testing.assert_array_equal(np.concatenate([*pieces, stream.finish()]), whole.symbols)
    assert (stream.reception().bits, stream.reception().bit_errors) == (whole.bits, whole.bit_errors)


@pytest.mark.parametrize("kind", ["dmf", "cmf", "rls"])
@pytest.mark.parametrize("has_frame", [True, False])
def test_memory_does_not_grow_with_the_stream(kind, has_frame):
    link = dmf.LinkConfig()
    loop = dmf.Simulator(link).send(has_frame * dmf.modulate(link, dmf.frame_symbols(link)), 240_000)
    stream = dmf.Receiver(link, kind).stream()
    for _ in range(5):
        stream.push(loop)
    tracemalloc.start()
    for _ in range(200):
        stream.push(loop)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 75 * loop.nbytes  # two runs of 26 frames, 3 for a refit, and the symbols


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1e-4, 3.3), (-1, -500)])
@pytest.mark.parametrize("kind", ["dmf", "paper"])
def test_level_polarity_and_dc_change_nothing(kind, scale, offset):
    capture, sent = paper_capture(1)
    plain, moved = (dmf.Receiver(kind=kind).receive(x, sent) for x in (capture, scale * capture + offset))
    sees_polarity = kind == "paper" and scale < 0  # through the skewness, and nothing refines its taps
    assert moved.evm_percent == pytest.approx(plain.evm_percent, rel=0.01 if sees_polarity else 5e-3)


def test_a_sample_that_is_not_finite_is_named():
    stream = dmf.Receiver().stream()
    stream.push(np.zeros(10))
    with pytest.raises(dmf.DmfError, match=r"sample 13 .* nan"):
        stream.push(np.array([0, 1, np.nan]))


@pytest.mark.parametrize("size", [5000, 1_000_003])
def test_a_long_steady_stream_may_come_through_one_reused_buffer(size):
    link = dmf.LinkConfig(qam=16)
    loop = dmf.modulate(link, dmf.frame_symbols(link))
    capture = dmf.Simulator(link, dmf.band_limit(link, 0.6), 28, clock_ppm=30).send(loop, 25 * len(loop))
    stream, buffer, pieces = dmf.Receiver(link).stream(), np.empty(size, np.float32), []
    for at in range(0, len(capture), size):
        chunk = capture[at : at + size]
        buffer[: len(chunk)] = chunk
        pieces.append(stream.push(buffer[: len(chunk)]))
        buffer[:] = np.nan
    whole = dmf.Receiver(link).receive(capture)
    np.testing.assert_array_equal(np.concatenate([*pieces, stream.finish()]), whole.symbols)
    assert (whole.bit_errors, whole.lost_symbols) == (0, 0)


@pytest.mark.parametrize("stop", [KeyboardInterrupt, MemoryError])
def test_a_stream_that_was_stopped_says_so_and_takes_no_more(eventful, monkeypatch, stop):
    capture, frame = eventful
    stream = dmf.Receiver().stream(frame)
    stream.push(capture[:400_000])

    def interrupted(*_):
        raise stop

    with monkeypatch.context() as patch, pytest.raises(stop):  # noqa: PT012
        patch.setattr("dmf.engines.tracking.tracker.run_blocks", interrupted)
        stream.push(capture[400_000:])
    for later in (lambda: stream.push(capture), stream.finish):
        with pytest.raises(dmf.DmfError, match=f"stopped by {stop.__name__}"):
            later()
    assert "stopped" in stream.reception().notes[-1]


def test_a_refused_chunk_changes_nothing(eventful):
    capture, frame = eventful
    stream = dmf.Receiver().stream(frame)
    first = stream.push(capture[:400_000])
    with pytest.raises(dmf.DmfError):
        stream.push(np.array([1, np.inf]))
    symbols = np.concatenate([first, stream.push(capture[400_000:]), stream.finish()])
    np.testing.assert_array_equal(symbols, dmf.Receiver().receive(capture, frame).symbols)
