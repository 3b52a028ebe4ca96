"""No false success: what holds no frame gets an error that names the likely cause."""

import numpy as np
import pytest

import dmf
from dmf.files.samples import Capture
from tests.bench import DAQ3_HZ, PAPER, paper_capture, square_qam

KINDS = ["dmf", "paper", "cmf", "rls"]
TIME = np.arange(100_000) / DAQ3_HZ
NOISE = np.random.default_rng(0).normal(size=len(TIME))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("capture", "cause"),
    [
        (NOISE, "noise"),
        (np.zeros(len(TIME)), "silent"),
        (np.full(len(TIME), 0.1), "silent"),
        (np.sin(2 * np.pi * 50e6 * TIME), "tone near (49|50)"),
        (np.sin(2 * np.pi * 200e6 * TIME) + 0.1 * NOISE, "tone near (199|200|201)"),
        (paper_capture(0)[0], "preamble"),
        (paper_capture(0)[0][::2], "sample rate"),
        (NOISE[:2500], "104 symbols; the preamble alone is 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_frame(kind, capture, cause):
    with pytest.raises(dmf.NoFrameError, match=cause):
        dmf.Receiver(kind=kind).receive(capture)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("told", ["nothing", "preamble", "all"])
@pytest.mark.parametrize(("sent_qam", "set_qam"), [(4, 16), (16, 4), (4, 64), (64, 4), (16, 64), (64, 16)])
def test_the_wrong_order(kind, told, sent_qam, set_qam):
    capture, sent = paper_capture(1, sent_qam, 0.8, 30)
    if told == "nothing":
        own = dmf.frame_symbols(dmf.LinkConfig(qam=sent_qam))[:4000]
        capture = PAPER.noisy(PAPER.limited(PAPER.send(own), 0.8), 30, np.random.default_rng(1))
    known = {"nothing": None, "preamble": sent[:64], "all": sent}[told]
    with pytest.raises(dmf.DmfError, match="--qam"):
        dmf.Receiver(dmf.LinkConfig(qam=set_qam), kind).receive(capture, known)


@pytest.mark.parametrize("kind", KINDS)
def test_a_preamble_followed_by_noise(kind):
    rng = np.random.default_rng(2)
    preamble = square_qam(4, 64, rng)
    junk = (rng.normal(size=3000) + 1j * rng.normal(size=3000)) / np.sqrt(2)
    with pytest.raises(dmf.NoFrameError, match="preamble"):
        dmf.Receiver(kind=kind).receive(PAPER.noisy(PAPER.send(np.append(preamble, junk)), 25, rng), preamble)


def test_a_closed_eye_is_not_scored_against_its_own_decisions():
    capture, sent = paper_capture(3, 64, 0.5, 18)
    for kind in ("dmf", "cmf"):
        result = dmf.Receiver(dmf.LinkConfig(qam=64), kind).receive(capture, sent[:64])
        assert result.evm_reference == "known symbols"
        assert result.evm_percent > 30


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        (np.ones(8), "8 symbols are known"),
        (np.ones(64), "repeated"),
        (np.full(64, np.nan), "not finite"),
        (np.ones((64, 2)), "one row"),
        (NOISE[:500] + 1j * NOISE[500:1000], "do not lie on 4-QAM"),
    ],
)
def test_bad_known_symbols(known, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        dmf.Receiver().receive(NOISE, known)


@pytest.mark.parametrize("rate_hz", [0, -1, 1.2, float("nan"), 1e8, 1e30])
def test_a_rate_that_cannot_hold_the_band(rate_hz):
    with pytest.raises(dmf.DmfError, match="--rate"):
        dmf.Receiver().receive(NOISE, rate_hz=rate_hz)


def test_the_one_channel_with_the_frame_is_found():
    capture, sent = paper_capture(4)
    noise = np.resize(NOISE, len(capture))
    result = dmf.Receiver().receive(Capture(np.stack([0 * noise, noise, capture])), sent)
    assert "The frame is on channel 3." in result.notes
    for level in (1, 0.001):
        with pytest.raises(dmf.DmfError, match=r"channel 1 .* and channel 2 .*--channel"):
            dmf.Receiver().receive(Capture(np.stack([level * (capture + noise), capture])), sent)


def test_a_capture_that_lists_too_few_bands():
    link = dmf.LinkConfig.from_dict({"bands": [{"carrier_hz": 50e6}, {"carrier_hz": 150e6}]})
    with pytest.raises(dmf.DmfError, match="no symbols for band 2"):
        dmf.Receiver(link).receive(Capture(NOISE, known=[dmf.frame_symbols(link)]), band=1)
