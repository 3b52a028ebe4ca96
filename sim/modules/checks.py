"""Stimulus that reaches the corners, and a comparison that an empty output cannot pass."""

import numpy as np


def assert_equal(found, expected, what="the output"):
    found, expected = np.asarray(found), np.asarray(expected)
    assert expected.size, f"nothing is expected of {what}"
    assert found.shape == expected.shape, f"{what} has shape {found.shape}, not {expected.shape}"
    for place in map(tuple, np.argwhere(found != expected)[:1].tolist()):
        raise AssertionError(f"{what} at {place} is {found[place]}, not {expected[place]}")


def assert_all_equal(found, expected):
    """Each of a dictionary of arrays. `found` may have more."""
    assert expected
    for name, values in expected.items():
        assert_equal(found[name], values, name)


def full_range(rng, width, shape, signed=True):
    """A third are uniform, a third are of any length, and a third are within two of an end or of zero."""
    low, high = (-(1 << width - 1), 1 << width - 1) if signed else (0, 1 << width)
    uniform = rng.integers(low, high, shape)
    ends = near(rng, [low, 0, high - 1], shape).clip(low, high - 1)
    return np.choose(rng.integers(3, size=shape), [uniform, uniform >> rng.integers(width, size=shape), ends])


def near(rng, thresholds, shape=None, reach=2):
    return rng.choice(thresholds, shape) + rng.integers(-reach, reach + 1, shape)


def chance(rng, odds, shape=None):
    return rng.random(shape) < odds


def spells(rng, values, count, longest):
    """`count` of those values, each held for up to `longest` rows."""
    held = np.asarray(values)[rng.integers(len(values), size=count)]
    return np.repeat(held, rng.integers(1, longest + 1, count), axis=0)[:count]


def placed(values, rows, background):
    """`values` in those rows of a copy of `background`, which is an array or a count of zero rows."""
    values = np.asarray(values)
    filled = np.array(background) if np.ndim(background) else np.zeros((background, *values.shape[1:]), int)
    filled[rows] = values
    return filled


def delayed(values, clocks):
    """As many rows, with zeros first."""
    return np.concatenate([np.zeros_like(values[:clocks]), values])[: len(values)]
