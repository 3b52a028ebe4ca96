"""The options that make a simulated link distort and fade, which several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from dmf.link.errors import DmfError
from dmf.link.optics import FADINGS, IDEAL, SOURCES, Optics

# For each field of `Optics`: its flag, type, metavar and help, and the field that it describes.
OPTICS_OPTIONS: dict[str, tuple[str, type, str, str, str | None]] = {
    "source": ("--source", str, "|".join(SOURCES), "A light source that distorts.", None),
    "drive": (
        "--drive",
        float,
        "F",
        "The current's RMS over its bias. Es/N0 holds at the default.",
        "source",
    ),
    "source_bandwidth_hz": (
        "--source-bandwidth",
        float,
        "HZ",
        "The LED's corner or the laser's resonance.",
        "source",
    ),
    "saturation": ("--saturation", float, "F", "How much the light flattens as the current grows.", "source"),
    "clip": ("--clip", float, "F", "Clip the waveform at this many times its RMS.", None),
    "fading": ("--fading", str, "KIND", f"{' or '.join(FADINGS)}.", None),
    "turbulence": ("--turbulence", float, "F", "The fading's Rytov variance.", "fading"),
    "coherence_s": ("--coherence", float, "SECONDS", "The fading's coherence time.", "fading"),
    "adc_bits": ("--adc-bits", int, "N", "Round the capture to this many bits.", None),
}
Command = Callable[..., None]


def with_optics(*left_out: str) -> Callable[[Command], Command]:
    """Gives a command these options in place of its parameter `optics`, which then gets their values."""
    names = [name for name in OPTICS_OPTIONS if name not in left_out]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def wrapper(**values: Any) -> None:
            given = {name: value for name in names if (value := values.pop(name)) is not None}
            for name in given:
                check_described(name, given)
            command(**values, optics=Optics(**given))

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "optics"]
        signature = inspect.Signature([*own, *map(_parameter, names)])
        annotations = {name: each.annotation for name, each in signature.parameters.items()}
        vars(wrapper)["__signature__"], wrapper.__annotations__ = signature, annotations
        return wrapper

    return decorate


def check_described(name: str, given: dict[str, Any]) -> None:
    flag, *_, described = OPTICS_OPTIONS[name]
    if described and not given.get(described):
        raise DmfError(f"{flag} describes a {described}; choose one with {OPTICS_OPTIONS[described][0]}.")


def _parameter(name: str) -> inspect.Parameter:
    flag, kind, metavar, text, _ = OPTICS_OPTIONS[name]
    default = getattr(IDEAL, name)
    option = typer.Option(
        flag, metavar=metavar, help=text if default is None else f"{text} Default: {default:g}."
    )
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
