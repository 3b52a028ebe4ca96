"""The sequence search against a brute-force one."""

import itertools

import numpy as np
import pytest

import dmf
from dmf.dsp.feedback import fed_back
from dmf.dsp.sequence import SURE_LLR, Effort, Labelling, detect
from dmf.link.qam import constellation, label_bits
from dmf.link.slicer import link_slicer

NOTHING_TOLD = np.zeros(0, np.complex64), np.zeros(0, np.int64)


def searched(link, soft, decided, feedback, noise, effort, priors=None, told=NOTHING_TOLD):
    soft, decided, blocks = soft.astype(np.complex64), decided.astype(np.complex64), 1 + len(soft) // 64
    llrs, is_doubtful = np.zeros((len(soft), link.bits_per_symbol), np.float32), np.zeros(len(soft), bool)
    priors = np.zeros(link.qam, np.float32) if priors is None else priors.astype(np.float32)
    how = link_slicer(link), Labelling(priors, np.arange(link.qam, dtype=np.int16), 1.0), effort
    levels = np.full(blocks, noise, np.float32), np.full(blocks, 99, np.float32)
    detect(soft, decided, feedback, *how, *levels, *told, llrs, is_doubtful)
    return soft, decided, llrs, is_doubtful


def noisy(link, count, lags, noise, rng):
    feedback = (0.5 * rng.normal(size=(2, 2 * lags)).view(complex)).astype(np.complex64)
    sent = rng.choice(constellation(link), count)
    return sent + fed_back(feedback, sent) + rng.normal(0, np.sqrt(noise / 2), 2 * count).view(
        complex
    ), feedback


@pytest.mark.parametrize("seed", range(12))
def test_decisions_and_llrs_are_those_of_trying_every_sequence(seed):
    rng, link, noise = np.random.default_rng(seed), dmf.LinkConfig(qam=(4, 8)[seed % 2]), 0.1
    count, points = 5 - seed % 2, constellation(link)
    forward, feedback = noisy(link, count, seed % 3, noise, rng)
    feedback += np.sign(feedback.real)  # so that every tap matters, and no paths are merged early
    priors, guess = rng.uniform(0, 1, link.qam), rng.choice(points, count)
    labels = np.array(list(itertools.product(range(link.qam), repeat=count)))
    inputs = np.array([forward - fed_back(feedback, points[row]) for row in labels])
    costs = (
        np.abs(inputs - points[labels]) ** 2 / noise - np.abs(inputs) ** 2 / (1 + noise) + priors[labels]
    ).sum(axis=1)
    weights, bits = np.exp(costs.min() - costs), label_bits(link.bits_per_symbol, labels)
    exact = np.log(np.tensordot(weights, 1 - bits, 1) / np.tensordot(weights, bits, 1))

    soft, decided, llrs, _ = searched(
        link, forward - fed_back(feedback, guess), guess, feedback, noise, Effort(400.0, 4096), priors
    )
    np.testing.assert_allclose(decided, points[labels[costs.argmin()]], atol=1e-6)
    np.testing.assert_allclose(soft, inputs[costs.argmin()], atol=1e-4)
    np.testing.assert_allclose(llrs, exact.clip(-SURE_LLR, SURE_LLR), atol=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_pairs_output_is_kept_whatever_the_input(seed):
    rng, link = np.random.default_rng(seed), dmf.LinkConfig(qam=(4, 16, 32, 256)[seed % 4])
    noise, effort = 10 ** rng.uniform(-4, 1), Effort(rng.uniform(1, 12), int(rng.integers(2, 30)))
    forward, feedback = noisy(link, 3000, int(rng.integers(33)), noise, rng)
    guess, told = rng.choice(constellation(link), 3000), np.full(64, 0.3 + 0.1j, np.complex64)
    soft, decided, llrs, _ = searched(
        link,
        forward - fed_back(feedback, guess),
        guess,
        feedback,
        noise,
        effort,
        told=(told, np.array([-10, 2980])),
    )
    np.testing.assert_allclose(soft + fed_back(feedback, decided), forward, atol=1e-3)
    assert np.isfinite(llrs).all()
    assert np.abs(llrs).max() <= SURE_LLR + 1e-3
    assert np.mean(decided[:54] == told[0]) > 0.9  # a row that is in no doubt is left as it was
