from dataclasses import replace

import pytest

from firmware.sources import write_with_kernel_ports
from sim.cache import ROOT
from sim.design import design
from sim.proofs.catalogue import FOLDER, PROOFS, planted_bugs
from sim.proofs.prover import Model

BUGS = [pytest.param(name, bug, id=bug.name) for name, bugs in planted_bugs().items() for bug in bugs]


@pytest.fixture(scope="module")
def rtl(tmp_path_factory):
    return write_with_kernel_ports(design().model("dmf"), tmp_path_factory.mktemp("rtl"))


def model_of(proof, rtl, folder):
    return Model(proof, [*rtl, FOLDER / f"{proof.top}.sv"], folder)


@pytest.mark.parametrize("name", PROOFS)
def test_every_cover_is_reached_and_no_assertion_can_fail(name, rtl, tmp_path):
    model = model_of(PROOFS[name], rtl, tmp_path)
    assert model.covers
    assert model.assertions
    assert [model.search([cover]) for cover in model.covers] == model.covers
    assert model.search(model.assertions) is None


@pytest.mark.parametrize(("name", "bug"), BUGS)
def test_a_planted_bug_is_caught(name, bug, rtl, tmp_path):
    sound = ROOT / bug.file
    faulty = tmp_path / sound.name
    faulty.write_text(bug.apply(sound.read_text()))
    model = model_of(PROOFS[name], [faulty if path == sound else path for path in rtl], tmp_path)
    assert model.search([bug.breaks]) == bug.breaks


@pytest.mark.parametrize("copies", [0, 2])
def test_a_bug_that_no_longer_fits_the_rtl_says_so(copies):
    bug = planted_bugs()["crossing"][0]
    with pytest.raises(ValueError, match=f"in {copies} places.*bugs.toml"):
        bug.apply(bug.find * copies)


def test_each_harness_has_a_proof_and_each_proof_a_bug():
    assert {path.stem for path in FOLDER.glob("*.sv")} == {proof.top for proof in PROOFS.values()}
    assert planted_bugs().keys() == PROOFS.keys()


def test_a_crossing_in_any_state_must_be_emptied_first(rtl, tmp_path):
    """So the proofs that start from any state do start there."""
    model = model_of(replace(PROOFS["crossing"], zero_power_up=False), rtl, tmp_path)
    assert model.search(["no_word_is_invented"])
