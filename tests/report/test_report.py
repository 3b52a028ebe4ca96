import re
from dataclasses import replace

import pytest

from dmf.files.models import KINDS, packaged_model
from dmf.report.evidence import QUICK, gather
from dmf.report.findings import Findings
from dmf.report.page import render

MULTIPLIES = {"dmf": 1, "lms": 2, "rls": 8}


@pytest.fixture(scope="module")
def evidence():
    return gather({kind: packaged_model(kind) for kind in KINDS}, plan=replace(QUICK, counts=(512,)), jobs=1)


def test_the_page_needs_no_other_file_and_shows_what_was_measured(evidence):
    page = render(evidence)
    assert page.count('src="data:image/svg+xml') == 9
    assert 14 < evidence.sensitivities["dmf"] < evidence.sensitivities["rls"] - 1
    assert f"<b>{evidence.sensitivities['dmf']:.1f} dB</b>" in page
    assert not re.search(r'(src|href)="(?!data:|#)|\bnan\b', page)
    for row in evidence.rows["quotes"]:
        assert f"<td>{row['evm_percent']:.1f}</td>" in page
    assert "36.5</td>" in page
    assert "learnt 4-QAM alone" in page


def test_the_papers_matched_filter_values_fit_the_band_limit_applied_twice(evidence):
    twice = {row["cutoff"]: row["evm_percent"] for row in evidence.rows["limited twice"]}
    assert (twice[0.7], twice[0.75]) == pytest.approx((36.5, 28.6), rel=0.05)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1, "in 9 of 9 cases."), (0.9, "a lower one in 9"), (2, "2.00 times")]
)
def test_the_verdict_on_a_classical_equaliser_follows_the_figures(evidence, factor, verdict):
    ours = [row for row in evidence.rows["cases"] if row["receiver"] == "dmf"]
    others = [row for row in evidence.rows["cases"] if row["receiver"] != "rls"]
    theirs = [row | {"receiver": "rls", "evm_percent": factor * row["evm_percent"]} for row in ours]
    changed = replace(evidence, rows={"cases": others + theirs})
    assert verdict in Findings(changed).verdicts(MULTIPLIES)[1]
