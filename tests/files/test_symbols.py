import h5py
import numpy as np
import pytest
from scipy.io import savemat

import dmf
from dmf.files.rows import bit_writer
from dmf.files.symbols import read_band_symbols
from dmf.link.qam import constellation, label_bits
from tests.files.layouts import rows

LINK = dmf.LinkConfig(qam=16)
LABELS = np.random.default_rng(0).permutation(np.arange(64) % 16)
SENT = np.round(constellation(LINK)[LABELS] * np.sqrt(10))
BITS = label_bits(4, LABELS)
IN_PHASE, QUADRATURE = SENT.real.astype(int), SENT.imag.astype(int)


def read(tmp_path, text, mapping=None, link=LINK):
    (tmp_path / "known.txt").write_text(text)
    return dmf.read_symbols(tmp_path / "known.txt", link, mapping)


@pytest.mark.parametrize(
    "text",
    [
        rows("{},{}", IN_PHASE, QUADRATURE),
        rows("{:.1f};{:.1f}", IN_PHASE, QUADRATURE).replace(".", ","),
        rows("  {:8.3f}  {:8.3f}", IN_PHASE, QUADRATURE),
        "Q,I\n" + rows("{},{}", QUADRATURE, IN_PHASE),
        "n,label,Re,Im\n" + rows("{},{},{},{}", range(64), LABELS, IN_PHASE, QUADRATURE),
        ",0,1\n" + rows("{},{},{}", range(64), IN_PHASE, QUADRATURE),
        rows("{}{:+}i", IN_PHASE, QUADRATURE),
        rows("{}+{}i", IN_PHASE, QUADRATURE),
        rows(" ({:.3e}{:+.3e}j)", IN_PHASE, QUADRATURE),
        rows("{} {} {}i", IN_PHASE, np.where(QUADRATURE < 0, "-", "+"), abs(QUADRATURE)),
        rows("{}{:+}i,", IN_PHASE, QUADRATURE).replace("\n", ""),
        " ".join(map(str, IN_PHASE)) + "\n" + " ".join(map(str, QUADRATURE)),
    ],
    ids=range(12),
)
def test_each_way_to_write_symbols_as_text_gives_the_same(tmp_path, text):
    np.testing.assert_array_equal(read(tmp_path, text), SENT)


def test_each_kind_of_array_gives_the_same(tmp_path):
    np.save(tmp_path / "a.npy", SENT)
    np.save(tmp_path / "b.npy", [IN_PHASE, QUADRATURE])
    savemat(tmp_path / "c.mat", {"tx_q": QUADRATURE, "tx_i": IN_PHASE, "M": 16})
    savemat(tmp_path / "d.mat", {"sent": SENT, "waveform": np.zeros(2000)})
    with h5py.File(tmp_path / "e.mat", "w", userblock_size=512) as file:
        file["sent"] = SENT[None].view([("real", float), ("imag", float)])
    for name in ("a.npy", "b.npy", "c.mat", "d.mat:sent", "e.mat"):
        np.testing.assert_array_equal(dmf.read_symbols(tmp_path / name, LINK), SENT)


@pytest.mark.parametrize(
    ("mapping", "first_six"),
    [
        ("gray", [-3 - 3j, -3 - 1j, -3 + 3j, -3 + 1j, -1 - 3j, -1 - 1j]),
        ("binary", [-3 - 3j, -3 - 1j, -3 + 1j, -3 + 3j, -1 - 3j, -1 - 1j]),
        ("matlab", [-3 + 3j, -3 + 1j, -3 - 3j, -3 - 1j, -1 + 3j, -1 + 1j]),
        ("matlab-binary", [-3 + 3j, -3 + 1j, -3 - 1j, -3 - 3j, -1 + 3j, -1 + 1j]),
    ],
)
def test_named_mappings(tmp_path, mapping, first_six):
    symbols = read(tmp_path, rows("{}", LABELS), mapping) * np.sqrt(10)
    np.testing.assert_allclose(symbols[np.unique(LABELS, return_index=True)[1][:6]], first_six)


@pytest.mark.parametrize("mapping", ["gray", "matlab"])
def test_each_way_to_save_bits_gives_the_symbols_of_their_labels(tmp_path, mapping):
    wanted, written = read(tmp_path, rows("{}", LABELS), mapping), ["a.npy", "a.mat", "a.csv"]
    for name in written:
        with bit_writer(tmp_path / name, 4) as append:
            append(BITS)
    np.save(tmp_path / "b.npy", BITS.T.astype(bool))
    savemat(tmp_path / "c.mat", {"bits": BITS.ravel().astype(float), "M": 16})
    for name in (*written, "b.npy", "c.mat"):
        np.testing.assert_array_equal(dmf.read_symbols(tmp_path / name, LINK, mapping), wanted)
    for text in (rows("{}", BITS.ravel()), rows("{:04b}", LABELS), ",".join(map(str, BITS.ravel()))):
        np.testing.assert_array_equal(read(tmp_path, text, mapping), wanted)


def test_bands_of_different_orders_share_a_file_of_bits(tmp_path):
    bands = [{"carrier_hz": 50e6, "qam": 8}, {"carrier_hz": 150e6, "qam": 4}]
    link = dmf.LinkConfig.from_dict({"bands": bands})
    np.save(tmp_path / "bits.npy", np.c_[BITS[:, 1:], BITS[:, :2]])
    wanted = [constellation(link.bands[0])[LABELS % 8], constellation(link.bands[1])[LABELS // 4]]
    np.testing.assert_array_equal(read_band_symbols([tmp_path / "bits.npy"], link, "gray"), wanted)


@pytest.mark.parametrize("first_label", [0, 1])
def test_a_file_of_points_maps_labels_in_its_own_order(tmp_path, first_label):
    points = np.unique(SENT)  # so I only rises, as a column of times does
    order = np.random.default_rng(1).permutation(16)
    (tmp_path / "sorted.csv").write_text(rows("{},{}", points.real, points.imag))
    shuffled = rows("{:04b},{},{}", order, points[order].real, points[order].imag)
    (tmp_path / "shuffled.csv").write_text("bits,I,Q\n" + shuffled)
    for name in ("sorted.csv", "shuffled.csv"):
        symbols = read(tmp_path, rows("{}", LABELS + first_label), tmp_path / name)
        np.testing.assert_array_equal(symbols, points[LABELS])


def test_bands_come_side_by_side_or_in_a_file_each(tmp_path):
    link = dmf.LinkConfig.from_dict({"qam": 16, "bands": [{"carrier_hz": 50e6}, {"carrier_hz": 150e6}]})
    for name, values in {"both": np.c_[SENT, -SENT], "one": SENT, "two": -SENT}.items():
        np.save(tmp_path / name, values)
    for names in (["both.npy"], ["one.npy", "two.npy"]):
        np.testing.assert_array_equal(read_band_symbols([tmp_path / n for n in names], link), [SENT, -SENT])
    with pytest.raises(dmf.DmfError, match=r"1 column.*2 band"):
        read_band_symbols([tmp_path / "one.npy"], link)


@pytest.mark.parametrize(
    ("text", "mapping", "cause"),
    [
        (rows("{}", LABELS), None, "Give --mapping"),
        (rows("{}", LABELS), "grey", "neither a file nor"),
        (rows("{}", 2 * LABELS), "gray", "label 30"),
        (rows("{}", LABELS % 4), "gray", "no label above 3"),
        (rows("{}", BITS.ravel()), None, "holds bits.*Give --mapping"),
        (rows("{}", BITS.ravel()[1:]), "gray", "255 bits"),
        (rows("{},{}", *BITS.T[:2]), "gray", "2 columns of bits"),
        (rows("{:03b}", LABELS % 8), "gray", "words of 3 bits"),
        (rows("{}", IN_PHASE), None, "one column of real values"),
        (rows("{};{}", IN_PHASE + 3, QUADRATURE + 3), None, "no negative"),
        ("magnitude,phase\n" + rows("{},{}", abs(SENT), np.angle(SENT)), None, "magnitudes"),
        (rows("{},{},{}", IN_PHASE, QUADRATURE, IN_PHASE), None, "3 column"),
        ("I,Q\nn/a,1\n" + rows("{},{}", IN_PHASE, QUADRATURE), None, "line 2"),
        ("I,Q\n,1\n" + rows("{},{}", IN_PHASE, QUADRATURE), None, "line 2"),
    ],
    ids=range(14),
)
def test_what_is_ambiguous_or_damaged_is_refused(tmp_path, text, mapping, cause):
    with pytest.raises(dmf.DmfError, match=cause):
        read(tmp_path, text, mapping)
