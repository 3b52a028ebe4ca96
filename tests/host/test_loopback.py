"""Each of the loopback's checks can fail, and says why."""

import gc
import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import dmf
from dmf_host import daq3, doctor
from dmf_host.board import Board
from dmf_host.core import CoreClient
from dmf_host.core_counts import CoreCounts
from dmf_host.errors import BoardError
from dmf_host.golden_check import check_network, check_symbols
from dmf_host.loopback import Loopback
from dmf_host.stimulus import play_frames
from dmf_host.virtual import Fault, VirtualBoard


def findings_of(virtual, link, models, **options):
    with Board(virtual.uri, link) as board:
        return {
            found.subject: found for found in Loopback(board, dmf.Receiver(link), models, **options).run()
        }


@pytest.fixture
def running(with_core, link):
    """A core that has settled on the frame: its counts, and its client."""
    with Board(with_core.uri, link) as board:
        play_frames(board)
        core = CoreClient(board)
        yield CoreCounts(core), core


@pytest.fixture
def other_model(model):
    return replace(model, link=model.link.with_qam(16))


def test_200_loopbacks_pass_with_new_waveforms_flat_memory_and_no_connection_left(link, virtual):
    receiver, dac, played, held_bytes = dmf.Receiver(link, "cmf"), virtual.device(daq3.DAC_DEVICE), set(), []
    for count in range(200):
        with Board(virtual.uri, link) as board:
            (finding,) = Loopback(board, receiver, max_ber=0).check_host()
            played.add(hash(dac.output(0).tobytes()))
        assert (finding.status, board.recoveries, virtual.connections_left()) == ("pass", 0, 0)
        if count == 149:
            tracemalloc.start()
        if count in (159, 199):
            gc.collect()
            held_bytes.append((tracemalloc.get_traced_memory()[0], len(os.listdir("/dev/fd"))))  # noqa: PTH208
    tracemalloc.stop()
    (bytes_before, files_before), (bytes_after, files_after) = held_bytes
    assert len(played) == 200
    assert bytes_after - bytes_before < 200_000  # a leaked capture in each would be 8 MB
    assert files_after <= files_before + 1  # the server may not yet have closed its end


def test_a_stock_bitstream_skips_the_core(link, virtual, model):
    found = findings_of(virtual, link, [model])
    assert [(name, finding.status) for name, finding in found.items()] == [("host", "pass"), ("core", "skip")]


@pytest.mark.parametrize("qam", [16, 64])
def test_the_core_is_set_to_the_links_order(link, model, qam):
    with VirtualBoard(link, esn0_db=32, model=model) as virtual:
        found = findings_of(virtual, link.with_qam(qam), [model], cutoff=0.8)
    assert [finding.status for finding in found.values()] == ["pass"] * 5


def test_each_band_gets_a_verdict(virtual, model):
    bands = [{"carrier_hz": 30e6}, {"carrier_hz": 90e6, "qam": 16}]
    link = dmf.LinkConfig.from_dict({"symbol_rate_hz": 3.7e9 / 3 / 32, "frame_symbols": 1000, "bands": bands})
    found = findings_of(virtual, link, [model])
    assert found["host, band 1"].status == found["host, band 2"].status == "pass"


def test_a_link_too_noisy_fails_both_receivers(link, model):
    with VirtualBoard(link, esn0_db=3, model=model) as virtual:
        found = findings_of(virtual, link, [model])
    assert found["host"].failed
    assert found["core"].failed


def test_a_core_for_another_link_is_skipped_and_the_doctor_names_the_difference(link, with_core, model):
    other = replace(link, carrier_hz=55e6, frame_symbols=1000)
    assert findings_of(with_core, other, [model])["core"].status == "skip"
    with Board(with_core.uri, other) as board:
        (failure,) = (finding for finding in doctor.check_board(board, model) if finding.failed)
    assert "carrier_hz is 50000000, not 55000000; frame_symbols is 2000, not 1000" in failure.text


def test_a_core_from_another_model_fails_with_both_hashes(link, with_core, model, other_model):
    text = findings_of(with_core, link, [other_model])["core model"].text
    assert model.digest[:8] in text
    assert other_model.digest[:8] in text
    with Board(with_core.uri, link) as board:
        assert [found.text for found in doctor.check_board(board, other_model) if found.failed] == [text]
        assert CoreClient(board).model_among([other_model, model]) is model


def test_a_foreign_bitstream_is_refused(link, with_core, monkeypatch):
    monkeypatch.setattr(with_core.device(daq3.CORE_DEVICE), "read_register", lambda address: 0xDEADDEAD)
    with Board(with_core.uri, link) as board, pytest.raises(BoardError, match=r"identity.*0xdeaddead"):
        CoreClient(board)


@pytest.mark.parametrize(("version", "advice"), [(1, "older.*make bitstream"), (4, "newer.*Upgrade dmf")])
def test_another_register_map_is_named(link, with_core, model, monkeypatch, version, advice):
    monkeypatch.setitem(with_core.device(daq3.CORE_DEVICE)._values, "map_version", [version])
    with pytest.raises(BoardError, match=advice):
        findings_of(with_core, link, [model])
    with Board(with_core.uri, link) as board:
        *_, finding = doctor.check_board(board, model)
    assert (finding.status, finding.subject) == ("FAIL", "core")
    assert f"version {version} of the register map" in finding.text


def test_the_loopback_and_the_doctor_show_the_solver(link, with_core, model, monkeypatch):
    def doctors_finding():
        with Board(with_core.uri, link) as board:
            return next(found for found in doctor.check_board(board, model) if found.subject == "core solver")

    assert doctors_finding().status == "skip"
    text = findings_of(with_core, link, [model])["core solver"].text
    assert text.startswith("1 solution since the restart, from the CMF, with an EVM of 5.")
    assert doctors_finding().text == text
    monkeypatch.setattr("dmf.golden.core.solver.solve", lambda *_: None)
    assert findings_of(with_core, link, [model])["core solver"].failed


def test_one_wrong_bit_in_the_network_is_found(running, with_core, model, monkeypatch):
    _, core = running
    device = with_core.device(daq3.CORE_DEVICE)
    read = device.read_register
    monkeypatch.setattr(
        device, "read_register", lambda address: read(address) ^ (address == 0x3000 + 4 * 395)
    )
    assert "1 of 396 outputs differ" in check_network(core, model).text


def test_a_core_a_little_worse_than_its_golden_model_is_found(running, with_core, model, monkeypatch):
    _, core = running
    device, rng = with_core.device(daq3.CORE_DEVICE), np.random.default_rng(0)
    refill = device.refill
    monkeypatch.setattr(
        device, "refill", lambda buffer: refill(buffer) + rng.integers(-130, 131, (buffer.samples, 2))
    )
    assert "more than 10% apart" in check_symbols(core, model).text


def test_symbols_with_a_gap_are_read_again_or_refused(running, with_core):
    _, core = running
    with_core.fault = Fault("overflow", count=1)
    assert len(core.symbols(5000)) == 5000
    assert with_core.fault.captures == 2
    with_core.fault = Fault("overflow")
    with pytest.raises(BoardError, match="lost symbols"):
        core.symbols(5000)


def test_a_dropout_between_two_polls_fails_the_core(running):
    counts, core = running
    counts.poll()
    assert not counts.tally.finding(0).failed
    core.board.silence()
    core.read("locked")
    play_frames(core.board)
    counts.count(100_000)
    assert counts.tally.locked
    assert "lost lock" in counts.tally.finding(0.4).text


def test_the_hosts_own_reconnection_is_not_held_against_the_core(running, with_core):
    counts, core = running
    with_core.fault = Fault("drop", count=1)
    core.board.capture(10_000)
    counts.poll()
    counts.poll()
    assert core.board.recoveries == 1
    assert counts.tally.finding(0).status == "pass"
