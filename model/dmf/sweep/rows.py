"""Turning one capture into rows of a table: a row for each receiver and band."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from dmf.dsp.arrays import ComplexArray
from dmf.files.results import Row
from dmf.files.samples import Capture
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.fec import Fec
from dmf.link.frame import frame_symbols
from dmf.measure import quality
from dmf.measure.confidence import ber_bounds, evm_bounds
from dmf.network.model import Model
from dmf.receive.intake import head_samples
from dmf.receive.known import scaled_known
from dmf.receive.receiver import KINDS, Receiver
from dmf.receive.scoreboard import Score
from dmf.sweep.oracles import Oracles, oracles

ORACLES = ("oracle-linear", "oracle-feedback")
RECEIVERS = (*KINDS, "dmf-blind", "dmf-fixed", "paper-fixed", "cmf-fixed", *ORACLES)
RESULTS = (
    *("status", "evm_percent", "evm_low", "evm_high", "evm_reference", "snr_db", "snr_low", "snr_high"),
    *("ber", "ber_low", "ber_high", "ber_kind", "bit_errors", "bits", "lost_symbols"),
    *("gross_rate_bps", "net_rate_bps", "message"),
)
_FEWEST_ORACLE_SYMBOLS_PER_TAP = 10


@dataclass(frozen=True)
class Scorer:
    """The receivers to compare, by their names in RECEIVERS. `models` replace the packaged ones, by kind."""

    receivers: tuple[str, ...] = ("dmf",)
    models: dict[str, Model] = field(default_factory=dict)
    train_symbols: int | None = None
    fec: Fec = field(default_factory=Fec)

    def __post_init__(self) -> None:
        for name in set(self.receivers) - set(RECEIVERS):
            raise DmfError(f"there is no receiver called {name!r}; choose from {', '.join(RECEIVERS)}.")

    def receiver(self, name: str, link: LinkConfig) -> Receiver:
        kind, _, form = name.partition("-")
        return Receiver(
            link, kind, self.models.get(kind), form == "fixed", form == "blind", self.train_symbols
        )

    def check(self, link: LinkConfig) -> None:
        """Raise now what would otherwise fail in every row, such as a model for another link."""
        for name in set(self.receivers) - set(ORACLES):
            self.receiver(name, link)

    def rows(
        self, link: LinkConfig, capture: Capture, rate_hz: float | None = None, channel: int | None = None
    ) -> list[Row]:
        """A receiver that fails leaves a marked row. The symbols sent are `capture.known`, or our frame."""
        fitted = cache(lambda band: _oracles(link, capture, rate_hz, channel, band))
        rows = []
        for row in self.failed_rows(link, ""):
            name, band = row["receiver"], row.get("band", 1) - 1
            try:
                if name in ORACLES:
                    score = _oracle_score(link.split()[band], fitted(band), name.removeprefix("oracle-"))
                else:
                    score = self.receiver(name, link).receive(capture, None, rate_hz, channel, band, len)
                rows.append(row | self._results(link.split()[band], score, len(_sent(link, capture, band))))
            except DmfError as error:
                rows.append(row | {"message": str(error)})
        return rows

    def failed_rows(self, link: LinkConfig, message: str) -> list[Row]:
        bands = [{"band": number} for number in range(1, len(link.bands) + 1)] or [{}]
        empty = dict.fromkeys(RESULTS) | {"status": "failed", "message": message}
        return [{"receiver": name} | band | empty for name in self.receivers for band in bands]

    def _results(self, link: LinkConfig, score: Score, known_count: int) -> Row:
        train = self.train_symbols or link.preamble_symbols
        payload_share = 1 - train / (known_count if known_count > train else max(link.frame_symbols, train))
        evm_low, evm_high = evm_bounds(score.evm_percent, score.evm_symbols)
        ber = score.ber_on(link)
        ber_low, ber_high = ber_bounds(score.bit_errors, score.bits) if score.bits else (None, None)
        gross = link.symbol_rate_hz * link.bits_per_symbol
        net = gross * payload_share * (1 - score.lost_symbols / score.symbol_count)
        results = {
            "status": "ok",
            "evm_percent": score.evm_percent,
            "evm_low": evm_low,
            "evm_high": evm_high,
            "evm_reference": score.evm_reference,
            "snr_db": quality.snr_db(score.evm_percent),
            "snr_low": quality.snr_db(evm_high),
            "snr_high": quality.snr_db(evm_low),
            "ber": ber,
            "ber_low": ber_low,
            "ber_high": ber_high,
            "ber_kind": "counted" if score.bits else "estimated",
            "bit_errors": int(score.bit_errors) if score.bits else None,
            "bits": int(score.bits),
            "lost_symbols": int(score.lost_symbols),
            "gross_rate_bps": gross,
            "net_rate_bps": net / (1 + self.fec.overhead_percent / 100) if ber <= self.fec.limit else 0.0,
            "message": " ".join(getattr(score, "notes", ())),
        }
        # Further digits are below the confidence bounds, and vary with a machine's order of summation.
        return {
            key: float(f"{v:.5g}") if isinstance(v, float | np.floating) else v for key, v in results.items()
        }


def _sent(link: LinkConfig, capture: Capture, band: int) -> ComplexArray:
    return frame_symbols(link, band) if (sent := capture.sent(band)) is None else sent


def _oracles(
    link: LinkConfig, capture: Capture, rate_hz: float | None, channel: int | None, band: int
) -> Oracles:
    single = link.split()[band]
    if capture.channels > 1 and channel is None:
        raise DmfError(f"{capture.name} has {capture.channels} channels; the oracles need to be told which.")
    sent = scaled_known(single, _sent(link, capture, band), single.preamble_symbols)
    samples = head_samples(
        single, capture, channel or 1, capture.chosen_rate_hz(link, rate_hz), 2.1 * len(sent)
    )
    needed = _FEWEST_ORACLE_SYMBOLS_PER_TAP * single.tap_count
    if len(sent) < needed or len((fit := oracles(single, samples, sent)).sent) < needed:
        raise DmfError(f"the oracles need {needed:,} known symbols in the capture, or they fit its noise.")
    return fit


def _oracle_score(link: LinkConfig, fit: Oracles, name: str) -> Score:
    count, errors = len(fit.sent), quality.bit_errors(link, getattr(fit, name), fit.sent)
    return Score(
        fit.evm_percent(name), "known symbols", count, errors, count * link.bits_per_symbol, count, 0
    )
