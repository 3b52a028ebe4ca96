import hashlib
import re
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dmf
from dmf.link import data_frame
from dmf.link.data_frame import Header, band_labels, body_start, frame_bytes, read_header
from dmf.link.data_loop import data_symbols, plan_data
from dmf.link.qam import label_bits
from dmf.link.slicer import nearest_labels

HEADER = Header(0xABCDEF012345, 70_000, 500, 1000, 90, 7)


def bits_of(data):
    return np.unpackbits(np.frombuffer(data, np.uint8))


def test_a_frame_is_as_its_page_describes_it():
    link, data = dmf.LinkConfig(qam=64, frame_symbols=400), bytes(range(256))
    symbols = data_symbols(link, data)[0]
    assert (len(symbols), frame_bytes(link, 400)) == (800, 134)
    np.testing.assert_array_equal(symbols[400:464], dmf.frame_symbols(link)[:64])
    bits = label_bits(6, nearest_labels(link, symbols[464:])).ravel()
    header = (
        b"\1" + hashlib.sha256(data).digest()[:6] + bytes.fromhex("00000100 00000000 000190 000002 000001")
    )
    header += zlib.crc32(header).to_bytes(4)
    copies = bits[:912] ^ bits_of(hashlib.shake_128(b"dmf data header 0").digest(114))
    for turn, copy in enumerate(copies.reshape(4, 228)):
        np.testing.assert_array_equal(copy, np.roll(np.pad(bits_of(header), (0, 4)), turn))
    body = np.packbits(bits[912:] ^ bits_of(hashlib.shake_128(b"dmf data body " + header).digest(138)))
    assert body.tobytes() == (zlib.crc32(data[134:]).to_bytes(4) + data[134:]).ljust(138, b"\0")


def test_a_header_is_read_past_the_fec_limit_and_never_from_noise():
    link, rng = dmf.LinkConfig(), np.random.default_rng(0)
    signs = 1.0 - 2 * label_bits(2, band_labels(link, 0, [HEADER], bytes(70_000))[: body_start(link)])
    for _ in range(100):
        noise = rng.normal(0, 0.55, signs.shape)  # a BER of 0.035
        assert read_header(link, 0, 2 * (signs + noise) / 0.55**2) == HEADER
        assert read_header(link, 0, noise) is None


@pytest.mark.parametrize(("size", "frames"), [(0, 1), (4852, 1), (4853, 2), (500_000, 104)])
def test_a_loop_is_the_fewest_frames_at_the_exact_rate(size, frames):
    plan = plan_data(dmf.LinkConfig(qam=16), size)
    assert (plan.frames, plan.frame_symbols, plan.length) == ([frames], [10_000], frames * 240_000)


def test_a_later_version_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(data_frame, "VERSION", 2)
        packed = HEADER.pack()
    with pytest.raises(dmf.DmfError, match=r"version 2.*Update dmf"):
        Header.unpack(packed)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from([4, 32, 256]),
    st.sampled_from([(51e6,), (20e6, 20e6), (20e6, 31.7e6)]),
    st.floats(0.5e9, 5e9),
    st.integers(400_000, 3_000_000),
    st.sampled_from([1, 32, 256]),
    st.floats(0, 1),
)
def test_the_size_that_a_refusal_names_is_the_most_that_fits(qam, rates_hz, rate_hz, most, multiple, share):
    bands = [{"symbol_rate_hz": hz, "carrier_hz": 50e6 * k} for k, hz in enumerate(rates_hz, 1)]
    link, limits = dmf.LinkConfig.from_dict({"qam": qam, "bands": bands}), (rate_hz, most, multiple)
    with pytest.raises(dmf.DmfError, match="bytes at most") as refusal:
        plan_data(link, 10**7, *limits)
    room = int(re.search(r"holds ([\d,]+) bytes", str(refusal.value))[1].replace(",", ""))
    with pytest.raises(dmf.DmfError, match="bytes at most"):
        plan_data(link, room + 1, *limits)
    for size in (0, int(share * room), room):
        plan = plan_data(link, size, *limits)
        shapes = list(zip(link.bands, plan.frames, plan.frame_symbols, strict=True))
        assert (plan.length <= most, plan.length % multiple) == (True, 0)
        assert sum(count * frame_bytes(band, length) for band, count, length in shapes) >= size
        seconds = [count * length / band.symbol_rate_hz for band, count, length in shapes]
        assert seconds == pytest.approx([plan.length / rate_hz] * len(bands), rel=51e-6)
