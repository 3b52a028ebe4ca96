"""Plays a capture through the simulated core: `python -m sim.core.play CAPTURE`, with --help for more."""

import os
import sys
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile

import numpy as np
import typer

import dmf
from dmf.files.models import model_for
from dmf.golden.core.receiver import Core
from dmf.golden.formats import LANES
from dmf.link.errors import DmfError
from dmf_cli import options
from dmf_cli import signal_options as signals
from sim.core import harness
from sim.design import Design, design
from sim.runner import BINDING_NAMES, chosen_rtl

MOST_SAMPLES = 50_000_000  # several minutes of simulation


class _RecordingCore(Core):
    def __init__(self, link, model, settings):
        super().__init__(link, model, settings)
        self.codes = []

    def push(self, codes):
        self.codes.append(codes)
        if sum(map(len, self.codes)) > MOST_SAMPLES:
            raise DmfError(f"the capture is over {MOST_SAMPLES:,} samples, too long to simulate. Cut it.")
        return super().push(codes)


class _RecordingReceiver(dmf.Receiver):
    """`dmf receive --fixed`, keeping what its last core was given."""

    def _engine(self, band):
        return partial(super()._engine(band), make_core=self._make_core)

    def _make_core(self, *arguments):
        self.core = _RecordingCore(*arguments)
        return self.core


def play(tested, link, capture, known=None, rate_hz=None, channel=None, canceller=None):
    """What `--fixed` receives, and the outcome of giving the simulated core the same codes."""
    receiver = _RecordingReceiver(link, model=tested.model("dmf"), fixed=True, canceller=canceller)
    reception = receiver.receive(capture, known, rate_hz, channel)
    core = receiver.core
    loads = {0: core.canceller.weights} if core.canceller_loaded else {}
    played = harness.Play(core.settings, np.concatenate(core.codes), cut=True, loads=loads)
    return reception, harness.run(tested, [played])[0], len(played.codes) // LANES


def main(
    capture: signals.CaptureArgument,
    known: signals.KnownOption = None,
    qam: options.QamOption = None,
    link: options.LinkOption = None,
    model: options.ModelOption = None,
    canceller: options.CancellerOption = None,
    rate: signals.RateOption = None,
    channel: signals.ChannelOption = None,
    mapping: signals.MappingOption = None,
    dtype: signals.DtypeOption = None,
    raw_channels: signals.RawChannelsOption = 1,
    variable: signals.VariableOption = None,
):
    """Play a capture through the simulated core, and check its symbols against `dmf receive --fixed`."""
    recorded = dmf.read_capture(capture, dtype, raw_channels, variable)
    config = options.chosen_link(link, qam, recorded.link or design().link)
    chosen = model_for(config, "dmf", model or design().model("dmf"))
    projects = None if model else design().projects
    built = config.with_qam(chosen.link.qam)  # the order is a register, so it needs no new build
    tested = Design(built, {"dmf": replace(chosen, link=built)}, projects)
    print("Simulating. The first run builds the core, which takes a few minutes.", flush=True)
    with _simulator_log_on_failure():
        sent = signals.chosen_known(known, config, mapping)
        reception, outcome, clocks = play(tested, config, recorded, sent, rate, channel, canceller)
    print(reception.summary())
    print(
        f"All {len(outcome.golden):,} symbols of the simulated core equal those of --fixed, "
        f"over {clocks:,} clocks, with {BINDING_NAMES[chosen_rtl()]}."
    )


@contextmanager
def _simulator_log_on_failure():
    terminal = os.dup(1)
    with TemporaryFile() as log:
        os.dup2(log.fileno(), 1)
        try:
            yield
        except RuntimeError:
            log.seek(0)
            os.write(2, log.read())
            raise
        finally:
            os.dup2(terminal, 1)
            os.close(terminal)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    try:
        app()
    except (DmfError, AssertionError) as error:
        sys.exit(f"error: {error}")
