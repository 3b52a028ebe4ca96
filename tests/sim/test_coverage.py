from firmware.hierarchy import rtl_files
from sim.coverage import counts, report


def record(module, line, kind, count, instance="top"):
    keys = {"f": f"rtl/{module}.sv", "l": line, "n": 3, "t": kind, "o": "if", "h": instance}
    return "C '" + "".join(f"\x01{key}\x02{value}" for key, value in keys.items()) + f"' {count}\n"


def all_reached():
    return "".join(record(name, 1, kind, 1) for name in rtl_files() for kind in ("line", "branch"))


def test_a_point_counts_once_over_instances_and_runs_and_only_in_the_written_rtl():
    runs = [
        record("dmf_delay", 9, "line", 0),
        record("dmf_delay", 9, "line", 2, "other"),
        record("bench", 9, "line", 0),
    ]
    text, is_enough = report(counts([all_reached(), *runs]))
    assert f"line coverage: {len(rtl_files()) + 1} of {len(rtl_files()) + 1}, 100.0%" in text
    assert is_enough


def test_missed_branches_are_named_and_fail():
    text, is_enough = report(
        counts([all_reached(), *(record("dmf_delay", line, "branch", 0) for line in range(7, 11))])
    )
    assert "dmf_delay.sv:7: never reached" in text
    assert not is_enough


def test_a_module_that_no_bench_ran_fails():
    text, is_enough = report(counts([all_reached().replace("dmf_guard.sv", "other.sv")]))
    assert "dmf_guard.sv: no bench holds it" in text
    assert not is_enough
