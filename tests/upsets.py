"""Things that go wrong on a link, each as a function of its wave. They share no code with the product."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal

from tests.bench import DAQ3_HZ, PAPER, square_qam

STEP = 24
LEAD = 200  # symbols before the first frame


def rows(first, count=10**9):
    return slice(round(STEP * (LEAD + 4 + first)), round(STEP * (LEAD + 4 + first + count)))


def delayed(wave, lateness):
    """`lateness` is in samples, for each sample or for all."""
    return ndimage.map_coordinates(wave, [np.arange(len(wave)) - lateness], order=3)


def spike(wave, row, rng):
    wave[rows(row, rng.uniform(0.3, 3))] += rng.choice([-1, 1]) * 10 ** rng.uniform(0.5, 1.7)
    return 40


def dropout(wave, row, rng):
    count = round(10 ** rng.uniform(1, 3.2))
    wave[rows(row, count)] = 0
    return count + 60


def noise_burst(wave, row, rng):
    count = round(10 ** rng.uniform(1, 3))
    wave[rows(row, count)] += rng.normal(0, 10 ** rng.uniform(0.3, 1), len(wave[rows(row, count)]))
    return count + 100


def gain_step(wave, row, rng):
    wave[rows(row)] *= rng.choice([0.5, 0.7, 0.85, 1.2, 1.5, 2, 4])
    return 200


def fade(wave, row, rng):
    width = rng.uniform(100, 800)
    wave *= 1 - rng.uniform(0.5, 1) * np.exp(-(((np.arange(len(wave)) / STEP - LEAD - row) / width) ** 2))
    return 2.5 * width


def dc_step(wave, row, rng):
    wave[rows(row)] += rng.uniform(-3, 3)
    return 200


def inversion(wave, row, rng):
    wave[rows(row)] *= -1
    return 100


def delay_step(wave, row, rng):
    wave[rows(row)] = delayed(wave, STEP * rng.uniform(-1.2, 1.2))[rows(row)]
    return 200


def new_echo(wave, row, rng):
    wave[rows(row)] += rng.uniform(-0.35, 0.35) * np.roll(wave, rng.integers(10, 70))[rows(row)]
    return 300


def new_tone(wave, row, rng):
    time = np.arange(len(wave[rows(row)])) / DAQ3_HZ
    wave[rows(row)] += rng.uniform(0.05, 0.3) * np.cos(2 * np.pi * rng.uniform(25e6, 65e6) * time)
    return 300


def wander(wave, row, rng):
    cycles = np.arange(len(wave)) / STEP / rng.uniform(15_000, 40_000) + rng.random()
    wave[:] = delayed(wave, STEP * rng.uniform(0.05, 0.25) * np.sin(2 * np.pi * cycles))
    return 0


# Each changes the wave in place, and gives the most symbols that it should cost the default receiver.
UPSETS = (
    spike,
    dropout,
    noise_burst,
    gain_step,
    fade,
    dc_step,
    inversion,
    delay_step,
    new_echo,
    new_tone,
    wander,
)


@dataclass(frozen=True)
class Loop:
    """A frame played over and over. Row k of a receiver's output should be `sent[k]`."""

    frame: np.ndarray
    sent: np.ndarray
    wave: np.ndarray

    @classmethod
    def of(cls, frame, count, cutoff, ppm=0.0, shape=np.copy):
        stream = np.resize(np.roll(frame, LEAD), LEAD + count + 20)
        pulse = sum(
            PAPER.send(np.array([unit]))[: 8 * STEP] * sign for unit, sign in ((1 + 0j, 1), (1j, -1j))
        )
        wave = PAPER.limited(signal.upfirdn(pulse, shape(stream), STEP).real[: STEP * len(stream)], cutoff)
        return cls(frame, stream[LEAD:], delayed(wave, -1e-6 * ppm * np.arange(len(wave))) if ppm else wave)

    @classmethod
    def random(cls, rng, qam, frame_symbols, frames, cutoff, ppm=0.0):
        return cls.of(square_qam(qam, frame_symbols, rng), round(frames * frame_symbols), cutoff, ppm)


def gray_bits(symbols, qam):
    side = round(qam**0.5)
    levels = np.c_[symbols.real, symbols.imag] * np.sqrt(2 * (qam - 1) / 3)
    places = np.rint((levels + side - 1) / 2).clip(0, side - 1).astype(int)
    return ((places ^ places >> 1)[:, :, None] >> np.arange(side.bit_length() - 1)[::-1] & 1).reshape(
        len(symbols), -1
    )


def wrong_shares(symbols, sent, qam):
    """The share of each row's bits that is wrong, with a half for a row of zeros."""
    shares = (gray_bits(symbols, qam) != gray_bits(sent[: len(symbols)], qam)).mean(axis=1)
    return np.where(symbols == 0, 0.5, shares)


def wrong_bits(result, sent, qam):
    """The same for a result's final decisions, which need not be the points nearest to its symbols."""
    count = min(len(sent), len(result.symbols))
    shares = (result.decided_bits()[:count] != gray_bits(sent[:count], qam)).mean(axis=1)
    return np.where(result.symbols[:count] == 0, 0.5, shares)
