"""Turning one capture into rows of a table: a row for each receiver and band."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from dmf.detect.detector import Detector
from dmf.dsp.arrays import ComplexArray
from dmf.files.results import Row
from dmf.files.samples import Capture
from dmf.link.config import LinkConfig
from dmf.link.errors import DmfError
from dmf.link.fec import Fec
from dmf.link.known import Known
from dmf.measure import quality, scoreboard
from dmf.measure.confidence import ber_bounds, evm_bounds
from dmf.measure.framing import Framing
from dmf.measure.score import Score, overall_ber
from dmf.network.canceller import KIND, Canceller
from dmf.network.model import Model
from dmf.receive.engine import DEFAULT_FEEDBACK_TAPS
from dmf.receive.intake import head_samples
from dmf.receive.playing import Outcome
from dmf.receive.receiver import Receiver
from dmf.receive.registry import (
    FORMS,
    KINDS,
    ORACLES,
    USERS_OWN,
    load_user_receiver,
    names_code,
    unknown_receiver,
)
from dmf.sweep.oracles import Oracles, oracles

RESULTS = (
    *("status", "evm_percent", "evm_low", "evm_high", "evm_reference", "snr_db", "snr_low", "snr_high"),
    *("ber", "ber_low", "ber_high", "ber_kind", "bit_errors", "bits", "lost_symbols"),
    *("gross_rate_bps", "net_rate_bps", "message"),
    *("ber_in_lock", "lost_share", "payload_symbols", "idle_symbols", "signal_ends_early"),
    *("gmi", "ngmi", "distortion_dbc"),
    *("total_gross_rate_bps", "total_net_rate_bps"),
)
CORE_FORM = "dmf-fixed"
_ORACLE_FRAMES = 2.1  # of a capture, which are sure to hold one whole
_FEWEST_ORACLE_SYMBOLS_PER_TAP = 10


@dataclass(frozen=True)
class Scorer:
    """The receivers to compare: FORMS, ORACLES or `package.module:name`. `models` replace ours."""

    receivers: tuple[str, ...] = ("dmf",)
    models: dict[str, Model] = field(default_factory=dict)
    train_symbols: int | None = None
    fec: Fec = field(default_factory=Fec)
    feedback_taps: int | None = None  # for those that can have any number
    canceller: Canceller | None = None  # for dmf-fixed

    def __post_init__(self) -> None:
        for name in self.receivers:
            if name not in (*FORMS, *ORACLES) and not names_code(name):
                raise unknown_receiver(name, (*FORMS, *ORACLES))
        if self.canceller and CORE_FORM not in self.receivers:
            raise DmfError(f"a canceller is for the core: list {CORE_FORM} among the receivers.")

    def receiver(self, name: str, link: LinkConfig) -> Receiver:
        kind, _, form = name.partition("-")
        taps = self.feedback_taps if KINDS.get(kind, USERS_OWN).has_feedback and not form else None
        model, canceller = self.models.get(kind), self.canceller if name == CORE_FORM else None
        return Receiver(
            link, kind, model, form == "fixed", form == "blind", self.train_symbols, taps, canceller
        )

    def check(self, link: LinkConfig) -> None:
        """Raise now what would otherwise fail in every row, such as a model for another link."""
        for name in self.receivers:
            self.receiver("lms" if name in ORACLES else name, link)

    def settings(self) -> object:
        """All of its own that a row depends on, with the source files of a user's receivers."""
        modules = [inspect.getmodule(load_user_receiver(name)) for name in self.receivers if names_code(name)]
        files = [Path(file) for module in modules if (file := getattr(module, "__file__", None))]
        sources = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
        trained = self.models | ({KIND: self.canceller} if self.canceller else {})
        models = {kind: each.digest for kind, each in trained.items()}
        return self.receivers, sources, models, self.train_symbols, self.fec, self.feedback_taps

    def rows(
        self,
        link: LinkConfig,
        capture: Capture,
        rate_hz: float | None = None,
        channel: int | None = None,
        mappings: Sequence[ComplexArray] = (),
    ) -> list[Row]:
        """A receiver that fails leaves a marked row. The symbols sent are `capture.known`, or our frame."""

        @cache
        def fitted(band: int) -> tuple[Known, Oracles]:
            known = Receiver(link, "lms").known(
                capture.sent(band), band, mappings[band] if mappings else None
            )
            taps = DEFAULT_FEEDBACK_TAPS if self.feedback_taps is None else self.feedback_taps
            return known, _oracles(
                link.split()[band], capture, capture.chosen_rate_hz(link, rate_hz), channel, known, taps
            )

        @cache
        def received(name: str) -> dict[int, Outcome]:
            bands = range(len(link.split()))
            return self.receiver(name, link).outcomes(
                capture,
                dict.fromkeys(bands),
                rate_hz,
                channel,
                dict(enumerate(mappings)),
                dict.fromkeys(bands, id),
            )

        rows = []
        for row in self.failed_rows(link, ""):
            name, band = row["receiver"], row.get("band", 1) - 1
            single = link.split()[band]
            try:
                if name in ORACLES:
                    known, fit = fitted(band)
                    result: Score = _oracle_score(single, known, getattr(fit, name.removeprefix("oracle-")))
                elif isinstance(outcome := received(name)[band], DmfError):
                    raise outcome
                else:
                    result, known = outcome, outcome.known
                rows.append(row | self._results(single, result, len(known.symbols)))
            except DmfError as error:
                rows.append(row | {"message": " ".join(str(error).splitlines())})
        return [row | _totals(link, rows, row["receiver"]) for row in rows]

    def failed_rows(self, link: LinkConfig, message: str) -> list[Row]:
        bands = [{"band": number} for number in range(1, len(link.bands) + 1)] or [{}]
        empty = dict.fromkeys(RESULTS) | {"status": "failed", "message": message}
        return [{"receiver": name} | band | empty for name in self.receivers for band in bands]

    def _results(self, link: LinkConfig, score: Score, known_count: int) -> Row:
        train = self.train_symbols or link.preamble_symbols
        payload_share = 1 - train / (known_count if known_count > train else max(link.frame_symbols, train))
        evm_low, evm_high = evm_bounds(score.evm_percent, score.evm_symbols)
        bounds = ber_bounds(score.bit_errors, score.bits) if score.bits else ()
        ber_low, ber_high = [overall_ber(bound, score.lost_share) for bound in bounds] or (None, None)
        ending = [
            f"The signal ends early, at row {row:,}."
            for row in score.idle_spans[-1:, 0]
            if score.signal_ends_early
        ]
        gross = _gross_rate_bps(link)
        net = gross * payload_share * (1 - score.lost_share)
        results = {
            "status": "ok",
            "evm_percent": score.evm_percent,
            "evm_low": evm_low,
            "evm_high": evm_high,
            "evm_reference": score.evm_reference,
            "snr_db": quality.snr_db(score.evm_percent),
            "snr_low": quality.snr_db(evm_high),
            "snr_high": quality.snr_db(evm_low),
            "ber": score.ber,
            "ber_low": ber_low,
            "ber_high": ber_high,
            "ber_kind": score.ber_kind,
            "bit_errors": int(score.bit_errors) if score.bits else None,
            "bits": int(score.bits),
            "lost_symbols": int(score.lost_symbols),
            "gross_rate_bps": gross,
            "net_rate_bps": net / (1 + self.fec.overhead_percent / 100)
            if score.ber <= self.fec.limit
            else 0.0,
            "message": " ".join([*ending, *getattr(score, "notes", ())]),
            "ber_in_lock": score.ber_in_lock,
            "lost_share": score.lost_share,
            "payload_symbols": score.payload_symbols,
            "idle_symbols": score.idle_symbols,
            "signal_ends_early": int(score.signal_ends_early),
            "gmi": score.gmi,
            "ngmi": score.ngmi,
            "distortion_dbc": getattr(score, "distortion_dbc", None),
        }
        return _rounded(results)


def _gross_rate_bps(link: LinkConfig) -> float:
    return sum(band.symbol_rate_hz * band.bits_per_symbol for band in link.split())


def _totals(link: LinkConfig, rows: Sequence[Row], receiver: str) -> Row:
    """One receiver's rates over all bands, if it decoded any. A band that failed adds no net rate."""
    nets = [row["net_rate_bps"] for row in rows if row["receiver"] == receiver and row["status"] == "ok"]
    totals = {"total_gross_rate_bps": _gross_rate_bps(link), "total_net_rate_bps": sum(nets)}
    return _rounded(totals) if nets else {}


def _rounded(results: Row) -> Row:
    """Further digits are below the confidence bounds, and vary with a machine's order of summation."""
    return {key: float(f"{v:.5g}") if isinstance(v, float | np.floating) else v for key, v in results.items()}


def _oracles(
    link: LinkConfig, capture: Capture, rate_hz: float, channel: int | None, known: Known, feedback_taps: int
) -> Oracles:
    if (capture.channels > 1 or capture.others) and channel is None:
        raise DmfError(
            f"{capture.name} holds several signals; the oracles need to be told which, with --channel."
        )
    sent, needed = known.symbols, _FEWEST_ORACLE_SYMBOLS_PER_TAP * link.tap_count
    samples = head_samples(link, capture, channel or 1, rate_hz, _ORACLE_FRAMES * len(sent))
    if len(sent) < needed or len((fit := oracles(link, samples, sent, feedback_taps)).sent) < needed:
        raise DmfError(f"the oracles need {needed:,} known symbols in the capture, or they fit its noise.")
    return fit


def _oracle_score(link: LinkConfig, known: Known, payload: ComplexArray) -> Score:
    starts = np.zeros(1, int)
    output = Detector(link, known).slice(np.concatenate([known.preamble, payload]), starts[:0])
    return scoreboard.score(link, known, output, Framing(len(output.symbols), starts, np.zeros((0, 2), int)))
