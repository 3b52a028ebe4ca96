import numpy as np
import pytest

import dmf
from dmf.link.data_frame import body_start, frame_bytes
from dmf.link.data_loop import data_loop
from dmf.receive.data import receive_data

LINK = dmf.LinkConfig(qam=16, frame_symbols=2000)
FRAME, HELD = 2000 * 24, frame_bytes(LINK, 2000)  # samples, and bytes
DATA = np.random.default_rng(0).bytes(5 * HELD - 100)
BANDS = [{"carrier_hz": 30e6, "qam": 64}, {"carrier_hz": 80e6, "qam": 8, "symbol_rate_hz": 31.7e6}]


def captured(data, loops=1.3, start=0.5, link=LINK, esn0_db=30, **limits):
    samples = data_loop(link, data, **limits).samples
    noise = dmf.Simulator(link, esn0_db=esn0_db).noise_rms
    samples = np.resize(np.roll(samples, -int(start * len(samples))), int(loops * len(samples)))
    return samples + np.random.default_rng(1).normal(0, noise, len(samples))


def covered(ranges):
    flags = np.zeros(len(DATA), bool)
    for first, stop in ranges:
        flags[first:stop] = True
    return flags


def check_honest(file):
    """No byte is wrong unless the result says that it may be."""
    got, sent, is_lost = np.frombuffer(file.data, "u1"), np.frombuffer(DATA, "u1"), covered(file.lost_ranges)
    assert not ((got != sent) & ~is_lost & ~covered(file.unverified_ranges)).any()
    assert (got[is_lost].any(), file.llrs[is_lost].any(), file.is_unchanged) == (False, False, False)
    return np.mean(((file.llrs < 0) != np.unpackbits(sent).reshape(-1, 8))[~is_lost])


@pytest.mark.parametrize(
    ("keys", "data"),
    [
        ({"qam": 4}, b""),
        ({"qam": 32}, bytes(3000)),
        ({"qam": 256}, b"text " * 900),
        ({"frame_symbols": 128}, DATA[:999]),
        ({"constellation": [[1, 0], [-1, 0], [0, 2], [0, -2]]}, DATA[:999]),
        ({"symbol_rate_hz": 40e6, "bands": BANDS}, DATA),
    ],
    ids=range(6),
)
def test_any_file_crosses_any_link(keys, data):
    link = dmf.LinkConfig.from_dict({"frame_symbols": 2000} | keys)
    file = receive_data(dmf.Receiver(link), captured(data, 2.3, 0.37, link, 38))
    assert (file.data, file.is_unchanged, file.lost_bytes, file.unverified_bytes) == (data, True, 0, 0)


@pytest.mark.parametrize("options", [{"fixed": True}, {"kind": "rls"}, {"kind": "cmf"}], ids=str)
def test_other_receivers_give_the_file_and_count_no_bits(options):
    file = receive_data(dmf.Receiver(LINK, **options), captured(DATA))
    assert (file.data, file.is_unchanged, file.bands[0].ber_kind) == (DATA, True, "estimated")


def test_frames_past_the_fec_limit_are_written_with_their_llrs():
    file = receive_data(dmf.Receiver(LINK), captured(DATA, 3.3, esn0_db=12.7))
    assert (file.lost_bytes, file.unverified_bytes) == (0, len(DATA))
    expected_ber = np.mean(1 / (1 + np.exp(abs(file.llrs))))
    assert 0.018 < check_honest(file) == pytest.approx(expected_ber, rel=0.25)


def test_a_short_capture_loses_what_it_does_not_hold():
    file = receive_data(dmf.Receiver(LINK), captured(DATA, 0.4))  # from half way through frame 2
    assert check_honest(file) == 0
    assert file.lost_ranges[0].tolist() == [0, 3 * HELD]
    assert file.lost_ranges[1] == pytest.approx([4 * HELD + frame_bytes(LINK, 1000), len(DATA)], abs=10)


def test_a_frame_with_no_header_is_placed_by_its_neighbours_and_mended_by_a_later_copy():
    samples = captured(DATA, 2.3, 0.9)
    samples[int(2.5 * FRAME) :][: 24 * (body_start(LINK) + 200)] = 0  # the start of frame 2
    once, twice = (receive_data(dmf.Receiver(LINK), samples[: count * FRAME]) for count in (6, 11))
    check_honest(once)
    assert (once.lost_ranges[0, 0], 90 <= once.lost_bytes < HELD / 3) == (2 * HELD, True)
    assert (twice.data, twice.is_unchanged) == (DATA, True)


def test_two_files_of_one_length_are_never_mixed():
    samples = np.r_[captured(DATA[::-1], 0.3, 0.9), captured(DATA, 0.6, 0.2)]
    file = receive_data(dmf.Receiver(LINK), samples)
    assert check_honest(file) == 0
    assert (file.lost_ranges[0].tolist(), "another file" in file.notes[0]) == ([0, HELD], True)
