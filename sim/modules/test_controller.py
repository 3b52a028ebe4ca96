"""The controller, its rule for adopting a solution, and the counts that time it."""

from collections import Counter, defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from dmf.golden.core import dimensions as d
from dmf.golden.core import guard
from dmf.golden.core.controller import Controller
from dmf.golden.core.detector import Detection
from dmf.golden.core.settings import QAM_ORDERS, Mode, Settings, Source
from dmf.golden.core.state import ANCHOR, KEEP, LOCKED, MOVE, TRAINING
from dmf.golden.formats import LANES
from dmf.link.config import LinkConfig
from sim.modules.checks import assert_all_equal, assert_equal, chance, delayed, full_range, near, placed
from sim.modules.module import Module
from sim.modules.types import MATCH_W, OFFER, level_sum_width, peak_layout

PLAN_CLOCKS, PLAN_ROW = 12, 7  # a plan's inputs stand for that many clocks before it
EPISODE_PLANS = 2500


class Surroundings(Controller):
    """The golden controller, with a tracker and with jobs whose results are drawn near each threshold."""

    def __init__(self, link, size, settings, rng):
        super().__init__(link, size, settings, self)
        self.rng, self.taps, self.spare_bits = rng, self._verdict.taps, 2 * (2 - settings.qam_code)
        self.inputs, self.offered, self.gain_in_use = defaultdict(int), {}, 0

    def __getitem__(self, name):
        return {"state": LOCKED if self.inputs["locked"] else TRAINING}.get(name, self.inputs["recent_error"])

    @property
    def confirmed(self):
        return self.inputs["confirmed"]

    def offer(self, _, action, new_gain, **request):
        self.offered, self.gain_in_use = {"action": action} | request, new_gain

    def move_frame(self, position):
        self.offered = {"action": MOVE, "new_position": position}

    def _anchor(self, _):
        return self.inputs["anchor_jump"], self.inputs["anchor_position"]

    def _solve(self, _):
        error, rate = self.inputs["solver_error"], self.inputs["solver_rate"]
        return (
            SimpleNamespace(error=error, taps=self.taps, rate=lambda *_: rate)
            if self.inputs["solved"]
            else None
        )

    def score(self, *_):
        limits = [
            d.CERTAIN_ERROR,
            d.PLAUSIBLE_ERROR,
            self._best,
            self._best,
            self.rng.integers(d.CERTAIN_ERROR),
        ]
        error, timing = (
            max(near(self.rng, limits, reach=1), 0),
            self.rng.integers(d.SEARCH_LOW + 1, d.SEARCH_HIGH),
        )
        self.inputs |= {"guard_error": error, "timing": timing}
        return guard.Verdict(error, timing, self.taps)

    def draw_inputs(self):
        rng, inputs = self.rng, self.inputs
        bars = [self.solver_error, inputs["solver_error"], d.CLEAR_POWER + 1 << self.spare_bits, 2, 2]
        inputs["recent_error"] = max(near(rng, bars, reach=1), 0) << d.TROUBLE_SHIFT
        inputs["locked"] ^= int(chance(rng, 0.1 if inputs["locked"] else 0.3 * bool(self._gain)))
        inputs["confirmed"] ^= int(chance(rng, 0.2))
        inputs["anchor_jump"], inputs["anchor_position"] = rng.integers(-99, 99), rng.integers(1 << 20)

    def draw_peak(self):
        rng, match, largest = self.rng, self._found.match, (1 << MATCH_W) - 1
        rival = near(rng, [match + (match >> d.RIVAL_SHIFT), rng.integers(largest)], reach=1).clip(0, largest)
        faintest = self._size.gain_numerator >> d.GAIN_W
        level = rng.choice(
            [near(rng, [faintest]), full_range(rng, level_sum_width(self._size), (), signed=False)]
        )
        return Detection(0, 0, int(level), int(rival), chance(rng, 0.5))

    def draw_solution(self):
        rng, limits = (
            self.rng,
            np.array([d.SOLVED_POWER, d.CLEAR_POWER // 2, d.CLEAR_POWER * 2]) << self.spare_bits,
        )
        self.inputs["solver_error"], self.inputs["solved"] = near(rng, limits, reach=1), chance(rng, 0.9)
        self.inputs["solver_rate"] = full_range(rng, d.RATE_W, ())

    def plan(self):
        """The inputs before one plan, its events, and the outputs after it."""
        self.draw_inputs()
        inputs, rng, found = dict(self.inputs), self.rng, self._found
        peak = self.draw_peak() if chance(rng, 0.3 if self._plans_left in (1, 8) else 0.008) else None
        rescore, predicted = chance(rng, 0.015, 2)
        self.offered = {"action": KEEP}
        self.before_plan(peak and (peak, self._stored), rescore, self.taps.copy if predicted else None)
        was_idle = not self._plans_left
        self.after_plan()
        if (starts := was_idle and bool(self._plans_left)) and self._solves:
            self.draw_solution()
        events = {"peak": bool(peak), "rescore": rescore, "prediction_due": predicted}
        outputs = {
            "keep": self._found is not found,
            "start": starts,
            "source": self._source,
            "gain": self.gain_in_use,
        }
        outputs |= {
            "tap_source": self.tap_source,
            "solutions": self.solutions,
            "error_in_use": self.solver_error,
        }
        outputs |= {"stored_gain": self._gain, "stored_flipped": self._found.flipped}
        return inputs | events | (peak or found)._asdict() | outputs | self.offered


def check_episode(module, golden, size, rng):
    records = [golden.plan() for _ in range(EPISODE_PLANS)]
    plans = {name: np.array([record.get(name, 0) for record in records]) for name in set().union(*records)}
    plans, clocks = defaultdict(lambda: np.zeros(EPISODE_PLANS, int), plans), EPISODE_PLANS * PLAN_CLOCKS
    rows = np.arange(PLAN_ROW, clocks, PLAN_CLOCKS)
    inputs = {name: np.repeat(plans[name], PLAN_CLOCKS) for name in golden.inputs}
    for name in ("peak", "rescore", "prediction_due"):
        inputs[name] = placed(plans[name], rows - rng.integers(1, 4, len(rows)), clocks)
    peaks = peak_layout(size).pack(**{name: plans[name] for name in ("level", "match", "flipped")})
    peaks = np.repeat(peaks, PLAN_CLOCKS, axis=0) ^ (inputs["peak"] == 0)[:, None]
    module.reset()
    out = module.play(plan=placed(1, rows, clocks), peak_found=peaks, **inputs)

    after, action, starts = out.at(rows + 3), plans["action"], np.flatnonzero(plans["start"])
    assert_equal(out["keep"], placed(plans["keep"], rows + 1, clocks), "keep")
    assert_equal(out["start"], placed(plans["start"], rows + 2, clocks), "start")
    assert_all_equal(
        after, {name: plans[name] for name in ("gain", "tap_source", "solutions", "error_in_use")}
    )
    halves = np.cumsum(plans["prediction_due"]) % 2
    assert_equal(after["filling_half"], halves)
    expected = {
        "source": plans["source"],
        "source_half": 1 - halves,
        "stored_flipped": plans["stored_flipped"],
    }
    assert_all_equal(after.at(starts), {name: values[starts] for name, values in expected.items()})
    assert_equal(after["hold_current"], delayed(plans["start"], 1) > plans["start"])
    offer, adopts = after.fields("offer", OFFER), ~np.isin(action, [KEEP, MOVE])
    assert_all_equal(offer, {"adopt": adopts, "moves_frame": action == MOVE})
    assert_equal(offer["anchor"] * adopts, action == ANCHOR)
    uses = dict.fromkeys(("locks", "flipped", "rate", "jump"), adopts)
    for name, used in (uses | {"fraction": action == ANCHOR, "position": action >= ANCHOR}).items():
        assert_equal(offer[name] * used, plans[f"new_{name}"] * used, name)
    return action.tolist()


@pytest.mark.parametrize(
    ("mode", "qam"), [*((Mode.ADAPTIVE, qam) for qam in QAM_ORDERS), *((mode, 4) for mode in list(Mode)[1:])]
)
def test_controller(mode, qam, link, size, monkeypatch):
    rng, actions = np.random.default_rng([mode, qam]), Counter()
    module, settings = Module("dmf_controller", seed=qam + mode), Settings.for_link(link.with_qam(qam), mode)
    module.set(mode=mode, qam=settings.qam_code)
    for _ in range(4 if mode <= Mode.BLIND else 1):
        golden = Surroundings(link, size, settings, rng)
        monkeypatch.setattr(guard, "score", golden.score)
        actions.update(check_episode(module, golden, size, rng))
        module.play(rng.integers(1, 4), plan=1, peak=1, rescore=1, prediction_due=1)
    assert actions[ANCHOR]
    assert bool(actions[MOVE]) == (mode == Mode.ADAPTIVE)
    assert (
        golden.tap_source in (list(Source)[:3], list(Source)[:3], [Source.MATCHED], [Source.OVERRIDE])[mode]
    )


@pytest.mark.parametrize("frame_symbols", [128, 10_000])
def test_anchor(frame_symbols, rng):
    """A second peak comes on the clock of the plan that accepts the first, and must not be counted from."""
    link = LinkConfig(frame_symbols=frame_symbols)
    module, size, stride, positions = (
        Module("dmf_anchor", link),
        d.dimensions(link),
        link.samples_per_symbol,
        set(),
    )
    for _ in range(200):
        keep = rng.integers(2, 200)
        plan, lane = keep + rng.integers(2, 4000), rng.integers(LANES)
        timing, last_jump = (
            rng.integers(d.SEARCH_LOW + 1, d.SEARCH_HIGH),
            rng.integers(-stride // 2, stride // 2),
        )
        pulses = {
            name: placed(1, rows, plan + 9)
            for name, rows in {"peak": [0, keep - 1], "keep": keep, "plan": plan}.items()
        }
        out = module.play(timing=timing, last_jump=last_jump, kick_lane=lane, **pulses).at(
            slice(plan + 5, None)
        )

        block_start = LANES * (plan - size.plan_offset) + lane - d.KICK_SYMBOL * stride
        planned_start = block_start + 2 * d.UPDATE_SYMBOLS * stride + last_jump - LANES * size.delay_words
        found = Detection(0, LANES * (1 - d.DETECTOR_LATENCY) - size.preamble_reach, 0, 0, False)
        golden = SimpleNamespace(
            _tracker=SimpleNamespace(planned_start=planned_start), _found=found, _stride=stride, _size=size
        )
        jump, position = Controller._anchor(golden, timing)
        assert (set(out.signed("jump")), set(out["position"])) == ({jump}, {position})
        positions.add(position)
    assert len(positions) > 50


@pytest.mark.parametrize("last_rows", [-1, 0])
def test_prediction_timer(last_rows, link, size, rng):
    """The second prediction lacks a row, or has them all. Each pulse comes a clock before its event."""
    module, period = Module("dmf_prediction_timer", seed=-last_rows), size.feature_words + d.FEATURE_GAP_WORDS
    due, count = (
        size.feature_words + d.PREDICTION_DEADLINE - 1 + period * np.arange(2),
        link.tap_count // LANES + 2,
    )
    clocks, rows = due[-1] + 9, np.r_[due[0] - count : due[0], due[1] - 2 * (count + last_rows) : due[1] : 2]
    codes = full_range(rng, 16, (clocks, LANES))
    module.reset()
    out = module.play(codes=codes, predicted_valid=placed(1, rows, clocks))
    assert_equal(out.signed("block_word", LANES)[2:], codes[:-2])
    assert_equal(out["block_valid"], delayed(np.arange(clocks) % period < size.feature_words, 2))
    assert_equal(out.when("prediction_due"), due)
    assert_equal(out.when("rescore"), due - size.rescore_lead)
    assert_equal(out["predicted_index"][rows], np.arange(len(rows)) % count)
    assert_equal(out["prediction_late"], placed(-last_rows, due[1] + 1, clocks))
    for cut in (due[0] - size.rescore_lead, due[0], due[0] + 1, 9):
        module.reset()
        module.play(cut - 1)
        module.reset()
        out = module.play(d.PREDICTION_DEADLINE + 9)
        assert_equal(out["block_valid"][:3], [0, 0, 1])
        assert not any(out[name].any() for name in ("rescore", "prediction_due", "prediction_late"))
