"""The host's commands on the ADC's clock, and what is reported back."""

import numpy as np
import pytest

from dmf.golden.core.settings import QAM_ORDERS, Settings
from dmf.golden.formats import FEEDBACK_TAPS, TAP
from sim.modules.checks import assert_all_equal, assert_equal, chance, delayed, full_range, placed
from sim.modules.module import Module
from sim.modules.types import COMMAND, EVENTS, STATUS

RESET_CLOCKS, TAP_READ_LATENCY = 1025, 4
TAKEN = 1  # the row in which a command that waits from row 0 is taken


def started(rng):
    module = Module("dmf_supervisor", seed=int(rng.integers(99)))
    module.set(counts_ready=1, status_ready=1)
    module.reset(2)
    assert_equal(module.play(2 * RESET_CLOCKS).when("core_reset"), np.arange(RESET_CLOCKS))
    return module


def test_supervisor_carries_out_each_set_of_actions(link, rng):
    entries, clocks = link.tap_count + FEEDBACK_TAPS, 1400
    for restart, latch, clear, rearm in np.ndindex(2, 2, 2, 2):
        module, override = started(rng), full_range(rng, TAP.width, (1024 // 2, 2))
        module.attach("override_address", "override_value", override.ravel(), 1)
        settings = {"mode": rng.integers(4), "qam": rng.integers(3), "own_preamble": rearm}
        preamble, serial = full_range(rng, 4, (1, 64, 2)), rng.integers(8)
        actions = {"restart": restart, "latch": latch, "clear": clear, "rearm": rearm}
        command = COMMAND.pack(serial=serial, preamble=preamble, **actions, **settings)
        before = module.play(2, command_valid=1, command=command, counts_ready=0)
        assert not before["command_ready"].any()
        out = module.play(
            clocks, command_valid=np.ones(2), command=np.repeat(command, 2, axis=0), counts_ready=1
        )

        rows, scan = np.arange(clocks), TAKEN + 1 + restart * RESET_CLOCKS
        end = scan + latch * (entries + TAP_READ_LATENCY + 1)
        pulses = {"command_ready": 1, "counts_valid": latch, "clear": clear}
        assert_all_equal(out, {name: placed(value, TAKEN, clocks) for name, value in pulses.items()})
        assert_equal(out["rearm"], placed(rearm, TAKEN + 1, clocks))
        assert_all_equal(
            out, {"core_reset": (rows > TAKEN) & (rows < scan), "tap_hold": (rows >= scan) & (rows < end)}
        )
        status = out.fields("status", STATUS)
        assert_all_equal(status, {"busy": (rows >= TAKEN) & (rows < end), "in_reset": out["core_reset"]})
        assert status["serial"][-1] == serial
        assert out["tap_write"].sum() == restart * entries
        if restart:
            own = (
                preamble[0]
                if rearm
                else Settings.for_link(link.with_qam(QAM_ORDERS[settings["qam"]])).preamble
            )
            assert_equal(out.signed("preamble", 64, 2)[-1], own)
            assert (out["mode"][-1], out["qam"][-1]) == (settings["mode"], settings["qam"])
            written = out.at(out.when("tap_write"))
            assert_equal(written["tap_address"], np.arange(entries))
            assert_equal(written.signed("tap_write_data", 2), override[:entries])
        else:
            assert_equal(out.unsigned("preamble", 16)[-1], before.unsigned("preamble", 16)[0])
        if latch:
            assert_equal(out["tap_address"][end - TAP_READ_LATENCY - entries :][:entries], np.arange(entries))
            assert_equal(out["snapshot_address"][end - entries : end], np.arange(entries))


@pytest.mark.parametrize("restart", [0, 1])
def test_supervisor_loads_the_canceller_after_any_restart_and_waits_for_it(restart, rng):
    module, asks = started(rng), TAKEN + 2 + restart * RESET_CLOCKS
    rows, command = np.arange(asks + 60), COMMAND.pack(restart=restart, load=1)
    loading = (rows > asks) & (rows < asks + 50)
    out = module.play(
        command_valid=np.ones(2), command=np.repeat(command, 2, axis=0), canceller_loading=loading
    )
    assert_equal(out.when("canceller_load"), [asks])
    assert_equal(out.fields("status", STATUS)["busy"], (rows >= TAKEN) & (rows <= asks + 50))
    assert_equal(
        out["kernel_reset"], (rows > TAKEN + 1) & (rows <= TAKEN + 1 + restart * (RESET_CLOCKS // 2))
    )

    module.play(command_valid=np.r_[1, 1, 0], command=np.repeat(COMMAND.pack(restart=1, load=1), 3, axis=0))
    module.reset()
    assert not module.play(2 * RESET_CLOCKS)["canceller_load"].any()


def test_supervisor_reports_each_event_once_and_none_from_a_reset(rng):
    module, clocks = started(rng), 4000
    fir_error, prediction_late, overflow, ready = chance(rng, 0.1, (4, clocks))
    locked, valid = chance(rng, 0.8, (2, clocks))
    pulses = {"fir_error": fir_error, "prediction_late": prediction_late, "overflow": overflow}
    tracking = STATUS.pack(locked=locked, error_power=rng.integers(1 << 32, size=clocks))
    tracking = tracking[:, : STATUS.offset("locked") + 1]
    out = module.play(
        reset=placed(1, [500, 2000], clocks), tracking=tracking, adc_valid=valid, status_ready=ready, **pulses
    )
    running, status = out["core_reset"] == 0, out.fields("status", STATUS)
    falls = {
        "lock_lost": delayed(locked & running, 1) > locked,
        "sample_gap": delayed(valid & running, 1) > valid,
    }
    for name in EVENTS:
        unreported = [0]
        for happens, is_sent in zip((pulses | falls)[name] & running, ready, strict=True):
            unreported.append(happens or (unreported[-1] and not is_sent))
        assert_equal(status[name], unreported[:-1], name)
    assert_equal(status["locked"], locked)
