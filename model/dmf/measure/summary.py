"""A score as lines of text, and as plain values for JSON."""

import math
from typing import Any

import numpy as np

from dmf.measure.score import FRAME, Score

_FIGURES = (
    *("ber", "ber_kind", "ber_in_lock", "bits", "bit_errors", "lost_share", "lost_symbols", "idle_symbols"),
    *("symbol_count", "payload_symbols", "evm_percent", "evm_reference", "evm_symbols", "snr_db"),
    *("gmi", "ngmi"),
    *("signal_ends_early", "payload_repeats"),
)
_MOST_FRAME_LINES = 10


def figures(score: Score) -> dict[str, Any]:
    """JSON has no NaN, so a figure that does not exist is None."""
    titles = FRAME.names or ()
    return {name: _plain(getattr(score, name)) for name in _FIGURES} | {
        "frame_starts": score.frame_starts.tolist(),
        "idle_spans": score.idle_spans.tolist(),
        "frames": [dict(zip(titles, map(_plain, frame), strict=True)) for frame in score.frames.tolist()],
    }


def score_lines(score: Score, origin: str) -> list[tuple[str, str]]:
    """Each line's title and text."""
    symbols = [f"{score.symbol_count:,} {origin}"]
    symbols += [f"{score.lost_symbols:,} lost with no lock"] * bool(score.lost_symbols)
    symbols += [f"{score.idle_symbols:,} idle"] * bool(score.idle_symbols)
    counted = f"{score.bit_errors:,} bit errors counted in {score.bits:,} bits"
    lines = [
        ("symbols", ", ".join(symbols)),
        ("EVM", f"{score.evm_percent:.2f}% against {score.evm_symbols:,} {score.evm_reference}"),
        ("SNR", f"{score.snr_db:.1f} dB"),
        ("BER", f"{score.ber:.2g}, with {_percent(score.lost_share)} of the payload lost"),
        ("in lock", f"{score.ber_in_lock:.2g}, {counted if score.bits else 'an estimate from the LLRs'}"),
        ("GMI", f"{score.gmi:.3f} bits a symbol, NGMI {score.ngmi:.4f}"),
    ]
    if score.signal_ends_early:
        row = score.idle_spans[-1, 0]
        lines.append(
            ("warning", f"The signal ends early, at row {row:,}. The silence after it is not scored.")
        )
    return lines


def frame_lines(score: Score) -> list[tuple[str, str]]:
    """A table of the frames that hold payload, if there are several. Of many, it lists the worst."""
    numbers = np.flatnonzero(~np.isnan(score.frames["ber"]))
    if len(numbers) < 2:
        return []
    worst = np.sort(numbers[np.argsort(-score.frames["ber"][numbers], kind="stable")[:_MOST_FRAME_LINES]])
    lines = [("frame", f"{'first row':>12}{'BER':>10}{'in lock':>10}{'lost':>8}")]
    for number, frame in zip(worst, score.frames[worst], strict=True):
        has_lock = not math.isnan(frame["ber_in_lock"])
        in_lock = f"{frame['ber_in_lock']:.2g}" if has_lock else "-"
        text = f"{frame['start']:>12,}{frame['ber']:>10.2g}{in_lock:>10}{_percent(frame['lost_share']):>8}"
        lines.append((f"{number + 1:,}", text + "  estimated" * bool(has_lock and not frame["bits"])))
    if len(worst) < len(numbers):
        lines.append(("", f"These are the worst of {len(numbers):,} frames; --json gives them all."))
    return lines


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
