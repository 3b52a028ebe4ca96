"""The loopback's checks as tests. They start a virtual board, unless DMF_TEST_URI names one to transmit on.

DMF_TEST_LINK and DMF_TEST_MODEL name a link file and the core's model, where those are not the defaults.
"""

import os
from contextlib import ExitStack

import pytest

import dmf
from dmf.files.models import model_for
from dmf_host import doctor
from dmf_host.board import Board
from dmf_host.daq3 import dac_codes
from dmf_host.integrity import find_defect
from dmf_host.loopback import Loopback
from dmf_host.stimulus import play_frames
from dmf_host.virtual import VirtualBoard

URI, LINK_FILE, MODEL_FILE = (os.environ.get(f"DMF_TEST_{name}") for name in ("URI", "LINK", "MODEL"))


@pytest.fixture(scope="module")
def link():
    return dmf.read_link(LINK_FILE) if LINK_FILE else dmf.LinkConfig()


@pytest.fixture(scope="module")
def model():
    return dmf.read_model(MODEL_FILE) if MODEL_FILE else model_for(dmf.LinkConfig(), "dmf")


@pytest.fixture(scope="module", params=["named"] if URI else ["virtual", "virtual, stock"])
def uri(request, link, model):
    with ExitStack() as stack:
        yield (
            URI
            or stack.enter_context(
                VirtualBoard(link, model=model if request.param == "virtual" else None)
            ).uri
        )


@pytest.fixture
def loopback(uri, link, model):
    with Board(uri, link) as board:
        yield Loopback(board, dmf.Receiver(link, model=MODEL_FILE), [model])


def assert_sound(findings):
    findings = list(findings)
    assert findings
    assert not any(finding.failed for finding in findings), "\n".join(map(str, findings))


def test_the_doctor_finds_nothing_wrong(loopback, model):
    assert_sound(doctor.check_board(loopback.board, model))


@pytest.mark.parametrize("cutoff", [None, 0.7])
def test_the_host_decodes_a_new_payload(loopback, cutoff):
    loopback.cutoff = cutoff
    assert_sound(loopback.check_host())


def test_the_core_decodes_and_agrees_with_its_golden_model(loopback):
    core = loopback.find_core()
    if isinstance(core, str):
        pytest.skip(f"the core: {core}")
    findings = list(loopback.check_core(core))
    assert [finding.status for finding in findings] == ["pass"] * 4, "\n".join(map(str, findings))


def test_a_long_run_holds_lock(loopback):
    core, lines = loopback.find_core(), []
    assert_sound(loopback.soak(0.5, lines.append, None if isinstance(core, str) else core))
    assert "locked, EVM" in lines[-1]


def test_the_adc_no_longer_hears_a_waveform_that_was_silenced(loopback):
    board = loopback.board
    loop = play_frames(board)
    playing = board.capture(2**16).std()
    board.silence()
    codes = board.listen(2**16)
    assert codes.std() < playing
    assert "no trace" in find_defect(dac_codes(loop.samples), codes)
