"""Measuring a channel from a capture of the probe: its response, its distortion and its noise."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import fft, ndimage, signal

from dmf.design.channel import Channel
from dmf.design.distortion import Distortion, fit_distortion
from dmf.dsp.arrays import ComplexArray, FloatArray
from dmf.dsp.resample import resample
from dmf.files.samples import Capture
from dmf.link.channels import filter_loop
from dmf.link.errors import DmfError, NoFrameError
from dmf.link.probe import PERIODS, USABLE_BAND
from dmf.link.simulator import Medium

GAINS = tuple(10 ** (db / 20) for db in range(-18, 1))  # never above the probe's: that might harm a laser
_MOST_PPM = 500
_PIECES, _PIECE_SAMPLES = 24, 4096  # whose delays show the clock offset
_NEAR_SAMPLES = 512  # either side of the response's peak: it drifts less than this
_STEADY_SAMPLES = 0.005  # a drift over the whole capture that needs no resampling
_LEAST_PEAK = 4.0  # times the median of the pieces' summed powers. Noise alone gives under 3.
_CELL_SAMPLES = 128
_LEAST_CELL = 20  # times the median power of its frequency. Noise passes that once in a million cells.
_LEAD_TAPS, _MOST_TAPS = 1024, 16_384
_LEAST_LIKENESS, _SCATTERS = 0.8, 5  # of the usual likeness, less that many deviations of its noise
_UNMODELLED_SHARE = 0.2  # of the distortion that the model lacks, to count as noise: most is cancelled
_NOISE_BINS = 64
_EDGE_SAMPLES = 512  # that a resampler spoils


def measured_channel(
    capture: Capture,
    sent: FloatArray,
    dac_rate_hz: float,
    rate_hz: float | None = None,
    channel: int | None = None,
) -> Channel:
    """`sent` is the probe, which played in a loop at `dac_rate_hz`.

    `rate_hz` is for a capture that states none. `channel` counts from 1, and defaults to the only one that
    holds the probe.
    """
    rate_hz = capture.rate_hz or rate_hz or dac_rate_hz
    if not dac_rate_hz / 100 <= rate_hz <= dac_rate_hz * 100:
        raise DmfError(
            f"the capture's rate is {rate_hz:g} Hz, and the DAC's {dac_rate_hz:g}. "
            "Check --rate and --dac-rate."
        )
    step = rate_hz / dac_rate_hz
    if capture.length < (needed := math.ceil(1.001 * (len(sent) + 2 * _EDGE_SAMPLES) * step)):
        raise DmfError(
            f"{capture.name} holds {capture.length:,} samples, and one period of the probe needs {needed:,}. "
            "Capture more, or make a shorter probe with --max-length."
        )
    found = {}
    for number in [channel] if channel else range(1, capture.channels + 1):
        samples = capture.read(number, 0, PERIODS * needed).astype(np.float32)
        if (steady := _on_the_dacs_clock(samples - samples.mean(), sent, step)) is not None:
            found[number] = steady
    if len(found) > 1:
        listing = " and ".join(map(capture.channel_name, found))
        raise DmfError(f"{capture.name} has the probe on {listing}. Choose one with --channel.")
    if not found:
        raise NoFrameError(
            f"{capture.name} does not hold the probe, clear of the noise. Play what `dmf transmit --probe` "
            "wrote. Check --rate, and give the --dac-rate, --max-length and --multiple that it was made for."
        )
    return _fitted(found.popitem()[1], sent, dac_rate_hz, USABLE_BAND * min(rate_hz, dac_rate_hz))


def bench_channel(bench: Medium, sent: FloatArray, rate_hz: float) -> Channel:
    """Plays the probe through a board whose working rate is `rate_hz`. Links are then tried on it."""
    capture = Capture(
        bench.send(sent, PERIODS * (len(sent) + 2 * _EDGE_SAMPLES)), rate_hz, "the board's capture"
    )
    return replace(measured_channel(capture, sent, rate_hz), bench=bench)


def _on_the_dacs_clock(samples: FloatArray, sent: FloatArray, step: float) -> FloatArray | None:
    """None if the probe is not in them."""
    for _ in range(3):
        is_steady = abs(step - 1) * len(samples) < _STEADY_SAMPLES
        steady = samples if is_steady else resample(samples, step, USABLE_BAND / max(step, 1))
        steady = steady[_EDGE_SAMPLES:-_EDGE_SAMPLES]
        if (offset := _clock_offset(steady, sent)) is None:
            return None
        if abs(offset) * len(steady) < _STEADY_SAMPLES:
            break
        step *= 1 + offset
    return steady


def _clock_offset(samples: FloatArray, sent: FloatArray) -> float | None:
    """The offset at which the impulse responses of pieces of the capture add up best."""
    size, spectrum = len(sent), fft.rfft(sent)
    whitened = (spectrum.conj() / (np.abs(spectrum) + 1e-9)).astype(np.complex64)
    starts = np.linspace(0, len(samples) - _PIECE_SAMPLES, _PIECES).astype(int)
    pieces = fft.rfft(np.stack([samples[start:][:_PIECE_SAMPLES] for start in starts]), size)
    # Partly whitened, so that no tone or low-frequency noise can hide the peak.
    pieces /= ndimage.uniform_filter1d((np.abs(pieces) ** 2).mean(axis=0), size // 256).clip(1e-30) ** 0.25
    responses = np.stack(
        [np.roll(each, at) for each, at in zip(fft.irfft(pieces * whitened, size), starts, strict=True)]
    )
    reach = max(round(1e-6 * _MOST_PPM * len(samples) / _PIECES), 1)
    powers = ndimage.maximum_filter1d(responses**2, reach, mode="wrap").sum(axis=0)
    if not powers.max() > _LEAST_PEAK * np.median(powers):
        return None
    near = responses.take(powers.argmax() + np.arange(-_NEAR_SAMPLES, _NEAR_SAMPLES), axis=1, mode="wrap")
    spectra = fft.rfft(near * signal.windows.tukey(2 * _NEAR_SAMPLES))
    turns = 2j * np.pi * np.outer(starts - starts.mean(), fft.rfftfreq(2 * _NEAR_SAMPLES))

    def coherence(offset: float) -> float:
        return float(np.sum(np.abs((spectra * np.exp(turns * offset)).sum(axis=0)) ** 2))

    spacing = 1 / len(samples)
    best = max(np.arange(-1e-6 * _MOST_PPM, 1e-6 * _MOST_PPM, spacing), key=coherence)
    while (spacing := spacing / 2) * len(samples) > _STEADY_SAMPLES / 10:
        best = max(best - spacing, best, best + spacing, key=coherence)
    _check_steady(spectra * np.exp(turns * best))
    return float(best)


def _check_steady(responses: ComplexArray) -> None:
    """Each piece's response must be like the next. A gap or a dropout would pass for echoes and noise."""
    likeness = (responses[1:] * responses[:-1].conj()).real.sum(axis=1)
    scatter = np.median(np.abs(np.diff(likeness)))
    if likeness.min() < _LEAST_LIKENESS * np.median(likeness) - _SCATTERS * scatter:
        raise DmfError(
            "the channel changes during the probe. Look for a gap in the capture, an interrupted beam or an "
            "unstable clock, and capture it again."
        )


def _fitted(samples: FloatArray, sent: FloatArray, rate_hz: float, top_hz: float) -> Channel:
    size = len(sent)
    periods = samples[: len(samples) // size * size].reshape(-1, size).astype(float)
    taps, delay = _impulse_response(periods.mean(axis=0), sent)
    periods = np.roll(periods, -delay, axis=1)
    distortion = fit_distortion(sent, taps, periods.mean(axis=0), top_hz / rate_hz)
    respond = partial(_modelled, taps, distortion)
    missed = fft.rfft(periods - respond(sent, 1))[:, 1:]
    powers = (np.abs(missed) ** 2).mean(axis=0)
    if distortion and len(periods) > 1:  # what comes again in each period is distortion that the model lacks
        noise = missed.var(axis=0, ddof=1)
        powers = noise + _UNMODELLED_SHARE * (powers - noise)
    groups = np.array_split(powers, len(powers) // _NOISE_BINS)
    densities = np.array([group.mean() for group in groups]) * 2 / (size * rate_hz)
    return Channel(
        rate_hz, (0, top_hz), respond, densities, GAINS if distortion else (1.0,), bool(distortion)
    )


def _modelled(taps: FloatArray, distortion: Distortion | None, loop: FloatArray, gain: float) -> FloatArray:
    linear = filter_loop(gain * loop, taps)
    return linear + distortion.of(gain * loop) if distortion else linear


def _impulse_response(heard: FloatArray, sent: FloatArray) -> tuple[FloatArray, int]:
    """The taps, and the delay of the first.

    Only the cells of time and frequency that stand clear of the noise are kept. The noise in the others would
    look like endless echoes.
    """
    size = len(sent)
    is_probed = (fft.rfftfreq(size) > 0) & (fft.rfftfreq(size) < USABLE_BAND)
    gains: ComplexArray = is_probed * fft.rfft(heard) / (fft.rfft(sent) + 1e-9)
    response = fft.irfft(gains, size)
    delay = int(np.abs(response).argmax()) - _LEAD_TAPS
    response = np.roll(response, -delay)
    transform = signal.ShortTimeFFT(signal.windows.hann(_CELL_SAMPLES, sym=False), _CELL_SAMPLES // 4, 1)
    cells = transform.stft(response[: _LEAD_TAPS + _MOST_TAPS])
    powers = np.abs(cells) ** 2
    is_clear = ndimage.binary_dilation(
        powers > _LEAST_CELL * np.median(powers, axis=1, keepdims=True), iterations=2
    )
    return np.trim_zeros(transform.istft(cells * is_clear), "b"), delay
