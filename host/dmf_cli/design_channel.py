"""From the simulator's options to a channel that stays the same for every link."""

import math
from pathlib import Path

import numpy as np
import typer

from dmf.design.channel import DRIVES, Channel, simulated_channel
from dmf.files.channels import read_response
from dmf.link.config import LinkConfig
from dmf.link.optics import Optics
from dmf.link.response import Response
from dmf_cli.signal_options import chosen_channel


def described_channel(
    start: LinkConfig,
    rate_hz: float,
    cutoff: float | None,
    file: Path | None,
    file_cutoff_hz: float | None,
    esn0_db: float,
    optics: Optics,
    drive: float | None,
) -> Channel:
    """`cutoff` and `esn0_db` describe the link `start`. Without a `drive`, a design may choose it."""
    taps, band_hz = chosen_channel(start, cutoff, None, None if file else file_cutoff_hz), (0.0, math.inf)
    if len(taps) > 1:
        taps = Response.of_taps("the band limit", taps, start.working_rate_hz).taps_at(rate_hz)
    if file:
        response = read_response(file, start, lambda note: typer.echo(f"note: {note}", err=True))
        response = response.scaled(file_cutoff_hz)
        taps, band_hz = np.convolve(taps, response.taps_at(rate_hz)), response.band_hz
    drives = DRIVES if drive is None else (drive,)
    return simulated_channel(start, taps, esn0_db, optics, drives, band_hz, rate_hz)
