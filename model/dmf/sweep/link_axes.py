"""A link's keys as the axes of a sweep, along which the physical link stays that of the starting one."""

import math
import re
from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

from dmf.dsp.arrays import FloatArray
from dmf.link.channels import band_limit
from dmf.link.config import LinkConfig
from dmf.link.emitter import source_bandwidth_hz
from dmf.link.errors import DmfError
from dmf.link.optics import Optics
from dmf.link.transmitter import retimed

KEYS = {field.name: field.type for field in fields(LinkConfig) if field.type in (int, float)}
_TITLE = re.compile(r"(?:band(\d+)\.)?(.*)", re.DOTALL)
_ROUNDING = 1e-9  # of a carrier: a smaller move is no move


def link_key(link: LinkConfig, title: str) -> tuple[int | None, str]:
    """The band, from 1, and the key that `KEY` or `band2.KEY` names. With no band, it is every band's."""
    match = _TITLE.fullmatch(title)
    assert match
    band, key = int(match[1]) if match[1] else None, match[2]
    if key not in KEYS:
        near = get_close_matches(key, KEYS, n=1)
        advice = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(KEYS)}."
        raise DmfError(f"{key!r} is no key of a link that holds a number. {advice}")
    if band is not None and (not 1 <= band <= len(link.bands) or key == "sample_rate_hz"):
        raise DmfError(
            f"cannot set {title}: the link lists {len(link.bands)} bands, counted from 1, at one sample rate."
        )
    if band is None and key == "power_db":
        raise DmfError("power_db shares the power among bands, so name one, as in band2.power_db.")
    if band is None and key == "carrier_hz" and len(link.bands) > 1:
        raise DmfError("each band has a carrier of its own, so name one, as in band2.carrier_hz.")
    return band, key


def varied_link(start: LinkConfig, values: Mapping[str, Any]) -> LinkConfig:
    """The link with those keys set. A band whose carrier is not set keeps the gap below it, in hertz."""
    changes: dict[int | None, dict[str, Any]] = {}
    for title, value in values.items():
        band, key = link_key(start, title)
        changes.setdefault(band, {}).update({key: value} | ({"constellation": ()} if key == "qam" else {}))
    shared, bands, shift_hz = changes.get(None, {}), dict(enumerate(start.split(), 1)), 0.0
    for number in sorted(bands, key=lambda number: bands[number].carrier_hz):
        old, own = bands[number], shared | changes.get(number, {})
        rate_hz, roll_off = own.get("symbol_rate_hz", old.symbol_rate_hz), own.get("roll_off", old.roll_off)
        growth_hz = (1 + roll_off) * rate_hz - (1 + old.roll_off) * old.symbol_rate_hz
        if abs(move_hz := shift_hz + growth_hz / 2) > _ROUNDING * old.carrier_hz:
            own = {"carrier_hz": max(old.carrier_hz + move_hz, 1)} | own
        bands[number], shift_hz = replace(old, **own), shift_hz + growth_hz
    return replace(start, **shared, bands=tuple(bands.values())) if start.bands else bands[1]


def held_esn0_db(start: LinkConfig, link: LinkConfig, esn0_db: float) -> float:
    """Es/N0 on `link`, at the power and noise density that give the starting link `esn0_db`."""
    start_hz, rate_hz = (sum(band.symbol_rate_hz for band in each.split()) for each in (start, link))
    return esn0_db - 10 * math.log10(rate_hz / start_hz)


def held_band_limit(start: LinkConfig, link: LinkConfig, cutoff: float) -> FloatArray:
    """The starting link's band limit, at the working rate of `link`."""
    return held_taps(start, link, band_limit(start, cutoff))


def held_taps(start: LinkConfig, link: LinkConfig, taps: FloatArray) -> FloatArray:
    """Taps at the starting link's working rate, as taps for `link` with the same response in hertz."""
    top_hz = link.band_edges_hz[1]
    if top_hz > max(start.working_rate_hz / 2, start.band_edges_hz[1]):
        raise DmfError(
            f"the band reaches {top_hz:g} Hz, but the starting link's channel ends at "
            f"{start.working_rate_hz / 2:g} Hz. Start from a link with a higher sample_rate_hz."
        )
    return retimed(start, taps, link.working_rate_hz, top_hz)


def held_optics(start: LinkConfig, optics: Optics) -> Optics:
    """A source with no stated bandwidth would otherwise be as much faster as the link."""
    return replace(optics, source_bandwidth_hz=source_bandwidth_hz(optics, start.band_edges_hz[1]))
