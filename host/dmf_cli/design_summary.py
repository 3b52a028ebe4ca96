"""What `dmf design` prints."""

from typing import Any

from dmf.design.result import Design
from dmf.design.trials import can_train

_HARD_DRIVE = 1.0  # above it, the current is cut off for over a sixth of the time


def figures(design: Design, settings: dict[str, float]) -> dict[str, Any]:
    names = ("gross_rate_bps", "net_rate_bps", "ber", "bits", "capacity_bps")
    plain = {name: getattr(design, name) for name in names}
    return plain | settings | {"needs_canceller": bool(design.canceller), "link": design.link.to_dict()}


def summary(design: Design, where: str, settings: dict[str, float]) -> str:
    """`settings` holds the `drive`, `level_dbfs` or `esn0_db` that go with the link."""
    link, goal = design.link, design.goal
    pulse = f"roll-off {link.roll_off:g}, span {link.span_symbols}"
    frame = f"frames of {link.frame_symbols:,} symbols with a preamble of {link.preamble_symbols}"
    rows = [("link", f"{link.symbol_rate_hz / 1e6:.4g} MBd, {pulse}, {frame}")]
    for number, band in enumerate(link.split(), 1):
        power = f", power {band.power_db:+.1f} dB" * bool(link.bands)
        rows.append((f"band {number}", f"{band.qam}-QAM at {band.carrier_hz / 1e6:.4g} MHz{power}"))
    forms = {
        "drive": ("drive", "{:g}"),
        "level_dbfs": ("level", "{:g} dBFS"),
        "esn0_db": ("Es/N0", "{:g} dB at this symbol rate, with the same power and noise density"),
    }
    rows += [(forms[name][0], forms[name][1].format(value)) for name, value in settings.items()]
    receiver = "the core's integer model" if goal.hardware else "the default receiver"
    share = design.gross_rate_bps / design.capacity_bps
    rows += [
        ("rate", f"{design.net_rate_bps / 1e6:.4g} Mb/s net, {design.gross_rate_bps / 1e6:.4g} Mb/s gross"),
        ("BER", f"{design.ber:.1e} in {design.bits:,} bits, counted by {receiver} on {where}"),
        ("margin", f"the BER also stayed under {goal.fec.limit:g} with {goal.margin_db:g} dB more noise"),
        (
            "capacity",
            f"{design.capacity_bps / 1e6:.4g} Mb/s by water-filling; the gross rate is {share:.0%} of that",
        ),
        *(("note", note) for note in _notes(design, settings)),
    ]
    return "\n".join(f"{name:10}{text}" for name, text in rows)


def _notes(design: Design, settings: dict[str, float]) -> list[str]:
    unused, is_measured = design.goal.bands - len(design.link.split()), "level_dbfs" in settings
    distorts = bool(design.spectra.distortion.any())
    notes = {
        f"{unused} of the {design.goal.bands} bands would carry nothing, and are left out.": unused,
        f"The probe shows {'' if distorts else 'no '}distortion.": is_measured,
        "A higher level may carry more. If that is safe for the light source, probe at a higher --level.": (
            is_measured and design.gain == 1
        ),
        "At this drive the current is often cut off. If your source cannot take its peaks, give --drive.": (
            settings.get("drive", 0) > _HARD_DRIVE
        ),
        "The core needs its canceller for this link: run `dmf train --receiver canceller`.": design.canceller,
        "No canceller was tried, since that needs the `train` extra.": (
            design.goal.hardware and distorts and not can_train()
        ),
    }
    return [note for note, applies in notes.items() if applies]
