"""Checking that what follows a preamble is of the QAM order that the receiver was set to."""

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.link.config import LinkConfig
from dmf.link.errors import NoFrameError
from dmf.link.known import other_orders
from dmf.link.qam import constellation, constellation_name
from dmf.link.slicer import closed_eye_error, nearest_labels, nearest_points

CHECKED_SYMBOLS = 1024  # at most
# These three are mean squared errors, in closed eyes.
CLEAN = 0.25  # a preamble this good promises an open eye
_OPEN = 0.5  # an order fits below this
_CLOSED = 0.75  # and is ruled out above this
_NOISE_SLACK, _LEAST_NOISE = 2.5, 2e-3  # a fitted preamble understates the noise, and a gain is never exact
_EVEN_SIGMAS = 8  # how far from even the use of an order's points may be, by chi-squared
_FEWEST_FOR_EACH_POINT = 2


class UnreadablePayloadError(NoFrameError):
    """This frame is of no use, though a later one may be."""


def wrong_order(link: LinkConfig, qam: int) -> NoFrameError:
    return NoFrameError(
        f"holds the preamble, but then {qam}-QAM, not {constellation_name(link)}. Give --qam {qam}."
    )


def unreadable(link: LinkConfig) -> UnreadablePayloadError:
    return UnreadablePayloadError(
        f"holds a clean preamble, but what follows it is not {constellation_name(link)}. "
        "Check --qam and the link's constellation. If they are right, the clock may have slipped."
    )


def check_payload(link: LinkConfig, payload: ComplexArray, noise: float) -> None:
    """Refuse symbols that are random ones of another order, or are on no points after a clean preamble.

    `noise` is the preamble's mean squared error. Shaped and unscrambled payloads pass.
    """
    payload = payload[:CHECKED_SYMBOLS]
    if not payload.any():
        return
    error = float(np.mean(np.abs(payload - nearest_points(link, payload)) ** 2))
    fits = error < min(_OPEN * closed_eye_error(link), _NOISE_SLACK * noise + _LEAST_NOISE)
    for other in other_orders(link):
        if (other.qam < link.qam or not fits) and _is_random(other, payload, noise):
            raise wrong_order(link, other.qam)
    if noise < CLEAN * closed_eye_error(link) and error > _CLOSED * closed_eye_error(link):
        raise unreadable(link)


def _is_random(link: LinkConfig, payload: ComplexArray, noise: float) -> bool:
    """Whether, at some scale, the symbols lie on the link's points and use them evenly."""
    power = float(np.mean(np.abs(payload) ** 2))
    allowed = min(_OPEN * closed_eye_error(link), _NOISE_SLACK * noise / power + _LEAST_NOISE)
    if noise / power > _OPEN * closed_eye_error(link) or len(payload) < _FEWEST_FOR_EACH_POINT * link.qam:
        return False
    scaled = payload / np.sqrt(power)
    for _ in range(2):
        decided = nearest_points(link, scaled)
        scaled = scaled * np.vdot(decided, decided) / np.vdot(decided, scaled)
    labels = nearest_labels(link, scaled)
    uses, even = np.bincount(labels, minlength=link.qam), len(payload) / link.qam
    return bool(
        np.mean(np.abs(scaled - constellation(link)[labels]) ** 2) < allowed
        and ((uses - even) ** 2).sum() / even < link.qam + _EVEN_SIGMAS * np.sqrt(2 * link.qam)
    )
