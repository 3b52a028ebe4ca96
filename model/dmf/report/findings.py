"""The report's tables, and the sentences that are drawn from them."""

import math
from dataclasses import dataclass

import numpy as np

from dmf.link.optical import esn0_db_at
from dmf.report import quoted
from dmf.report.evidence import COMPARED, PRACTICAL, Evidence
from dmf.sweep.convergence import symbols_to_converge
from dmf.sweep.pooling import Pooled, grouped, pool

AS_WELL = 1.02  # an EVM within this factor of another counts as the same
CLASSICAL = ("lms", "rls")


@dataclass(frozen=True)
class Cell:
    text: str
    is_best: bool = False


class Findings:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.cases = [case.name for case in evidence.cases]
        self.pooled = {
            key: pool(rows) for key, rows in grouped(evidence.rows["cases"], ["case", "receiver"]).items()
        }
        self.converged = {
            (case, name): symbols_to_converge(evidence.plan.counts, ratios) or math.inf
            for case, curves in evidence.learning.items()
            for name, ratios in curves.items()
        }

    def evm_table(self) -> list[list[Cell]]:
        return [
            [
                Cell(_with_failures(f"{point.evm_percent:.1f}", point), name in self._best_evm(case))
                for name in COMPARED
                for point in [self.pooled[case, name]]
            ]
            for case in self.cases
        ]

    def ber_table(self) -> list[list[Cell]]:
        return [[Cell(_ber_text(self.pooled[case, name])) for name in COMPARED] for case in self.cases]

    def convergence_table(self) -> list[list[Cell]]:
        table = []
        for case in self.cases:
            counts = [self.converged[case, name] for name in PRACTICAL]
            table.append(
                [Cell(f"{n:,}", n == min(counts)) if n < math.inf else Cell("\N{EN DASH}") for n in counts]
            )
        return table

    def quote_table(self) -> list[dict[str, str]]:
        """Each value that the paper quotes, beside ours."""
        rows = self._evidence.rows
        ours = {
            key: pool(cell).evm_percent
            for key, cell in grouped(rows["quotes"], ["cutoff", "receiver"]).items()
        }
        twice = {row["cutoff"]: row["evm_percent"] for row in rows["limited twice"]}
        return [
            {
                "cutoff": f"{quote.cutoff:g}",
                "power": f"{quote.power_dbm:+g}".replace("-", "\N{MINUS SIGN}") + "*" * any(quote.signs),
                "esn0": f"{esn0_db_at(quote.power_dbm):.1f}",
                "quoted_cmf": f"{quote.signs[0]} {quote.cmf:g}",
                "quoted_paper": f"{quote.signs[1]} {quote.deformed:g}",
                "twice": "" if any(quote.signs) else f"{twice[quote.cutoff] or math.nan:.1f}",
                **{name: f"{ours[quote.cutoff, name]:.1f}" for name in ("cmf", "paper", "dmf")},
            }
            for quote in quoted.QUOTES
        ]

    def verdicts(self, multiplies: dict[str, float]) -> list[str]:
        """Where each classical equaliser does as well as the default receiver, and where it does not."""
        sentences, total = [], len(self.cases)
        for name in CLASSICAL:
            ratios = {case: self._evm(case, name) / self._evm(case, "dmf") for case in self.cases}
            behind = {case: ratio for case, ratio in ratios.items() if not ratio <= AS_WELL}
            level = total - len(behind)
            ahead = sum(ratio < 1 / AS_WELL for ratio in ratios.values())
            text = f"{name}, with no network, has an EVM as low as dmf's in {level} of {total} cases"
            text += f", and a lower one in {ahead}." if ahead else "."
            if behind:
                worst = max(behind, key=behind.__getitem__)
                how = f"has {behind[worst]:.2f} times dmf's" if math.isfinite(behind[worst]) else "fails"
                text += f" At its worst ({worst}) it {how}."
            pairs = np.array([[self.converged[case, each] for each in (name, "dmf")] for case in self.cases])
            sooner, later = np.sum(pairs[:, 0] < pairs[:, 1]), np.sum(pairs[:, 0] > pairs[:, 1])
            text += (
                f" It converges sooner in {sooner}, later in {later}, and alike in {total - sooner - later}."
            )
            sentences.append(
                f"{text} It takes {multiplies[name] / multiplies['dmf']:.1f} times dmf's steady multiplies."
            )
        near = [case for case in self.cases if self._evm(case, "dmf-blind") <= 1.1 * self._evm(case, "dmf")]
        sentences.append(
            f"The network alone (dmf-blind), which adapts no taps, is within 10% of dmf in "
            f"{len(near)} of {total} cases. Its features cannot see a channel's phase, so elsewhere the "
            "refinement does the work. Its taps need no known symbols, but its features need a long block."
        )
        return sentences

    def _evm(self, case: str, name: str) -> float:
        """Infinite if any capture was refused."""
        point = self.pooled[case, name]
        return math.inf if point.failed else point.evm_percent

    def _best_evm(self, case: str) -> list[str]:
        best = min(self._evm(case, name) for name in PRACTICAL)
        return [name for name in PRACTICAL if self._evm(case, name) <= AS_WELL * best < math.inf]


def _ber_text(point: Pooled) -> str:
    text = f"< {point.ber_bounds()[1]:.0e}" if point.is_faultless else f"{point.ber:.1e}"
    return _with_failures(text.replace("e-0", "e-"), point)


def _with_failures(text: str, point: Pooled) -> str:
    return "refused" if math.isnan(point.evm_percent) else text + "\N{DAGGER}" * bool(point.failed)
