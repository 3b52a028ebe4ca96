"""Oscilloscopes' binary files, each written from 8-bit codes of shape (channels, samples) and a rate.

Each writer returns the file to open. A code stands for `GAIN * code + OFFSET` volts.
"""

import struct

import numpy as np

GAIN, OFFSET = 0.004, 0.25


def volts(codes):
    return codes.astype(np.float32) * np.float32(GAIN) + np.float32(OFFSET)


def packed(size, order, *fields):
    """A header of zeros, but for each (offset, format, value)."""
    header = bytearray(size)
    for offset, form, value in fields:
        struct.pack_into(order + form, header, offset, value)
    return bytes(header)


def written(path, *parts):
    with path.open("wb") as file:
        file.writelines(
            part if isinstance(part, bytes) else np.ascontiguousarray(part).data for part in parts
        )
    return path


def keysight(folder, codes, rate, start=b"AG10", size=140, segments=False, kind=1, x_unit=2):
    length, parts = "Q" if start.endswith(b"03") else "I", []
    for number, channel in enumerate(codes, 1):
        fields = [(0, "I", size), (4, "I", kind), (8, "I", 1), (12, "I", len(channel)), (48, "I", x_unit)]
        fields += [(32, "d", np.float32(1 / rate)), (112, "16s", b"1" if segments else b"%d" % (2 * number))]
        fields += [(136, "I", number)] * segments
        form = f"<IHH{length}"
        buffer = struct.pack(form, struct.calcsize(form), 1, 4, 4 * len(channel))
        parts += [packed(size, "<", *fields), buffer, volts(channel)]
    return written(folder / "scope.bin", start + struct.pack(f"<{length}I", 0, len(codes)), *parts)


def rigol_dho(folder, codes, rate):
    return keysight(folder, codes, rate, b"RG03")


def rigol_5000(folder, codes, rate):
    return keysight(folder, codes, rate, b"RG01")


def rigol_7000(folder, codes, rate):
    return keysight(folder, codes, rate, b"RG01", 128)


def rigol_wfm(folder, codes, rate):
    """A DS1000Z's: unsigned codes, the last channel first, at 20 to a division and one division off."""
    fields = [(0, "4s", b"\x01\xff\xff\xff"), (8, "20s", b"DS1104Z"), (48, "H", 1), (84, "H", 216)]
    fields += [
        (88, "B", (1 << len(codes)) - 1),
        (116, "I", codes.size),
        (120, "f", rate / 1e9),
        (260, "I", 512),
    ]
    for start in range(124, 124 + 28 * len(codes), 28):
        fields += [(start, "B", 1), (start + 8, "f", 20 * GAIN), (start + 12, "f", 20 * GAIN - OFFSET)]
    return written(
        folder / "scope.wfm", packed(512, "<", *fields), codes[::-1].T.view(np.uint8) + np.uint8(127)
    )


def tektronix(folder, codes, rate, order="<", frames=1, notes=b""):
    """With the 16 samples at each end that only serve interpolation."""
    samples = np.pad(codes[0], 16).astype(f"{order}i2")
    fields = [(0, "10s", (b"\x0f\x0f" if order == "<" else b"\xf0\xf0") + b":WFM#003"), (15, "B", 2)]
    fields += [(16, "I", 838), (72, "I", frames - 1), (122, "I", 2), (168, "d", GAIN), (176, "d", OFFSET)]
    fields += [
        (488, "d", 1 / rate),
        (822, "I", 32),
        (826, "I", samples.nbytes - 32),
        (834, "I", samples.nbytes),
    ]
    return written(folder / "scope.wfm", packed(838, order, *fields), *[samples] * frames, bytes(8), notes)


def tektronix_big_endian(folder, codes, rate):
    return tektronix(folder, codes, rate, ">")


def isf(folder, codes, rate, form="Y"):
    head = f':WFMPRE:BYT_NR 2;BN_FMT RI;BYT_OR MSB;WFID "Ch1, DC coupling";PT_FMT {form};XUNIT "s";'
    head += f"XINCR {1 / rate:.4E};YMULT {GAIN};YOFF 0;YZERO {OFFSET};:CURVE #9{2 * codes.shape[1]:09}"
    return written(folder / "scope.isf", head.encode(), codes[0].astype(">i2"))


def isf_unsigned_bytes(folder, codes, rate):
    head = f":WFMP:BYT_N 1;BN_F RP;BYT_O LSB;PT_F Y;XIN {1 / rate:.4E};YMU {GAIN};YOF 128;YZE {OFFSET};"
    head += f":CURV #9{codes.shape[1]:09}"
    return written(folder / "scope.isf", head.encode(), codes[0].view(np.uint8) + np.uint8(128), b"\n")


def lecroy(folder, codes, rate, order="<", segments=1):
    fields = [(0, "16s", b"WAVEDESC"), (16, "16s", b"LECROY_2_3"), (32, "H", 1), (34, "H", order == "<")]
    fields += [(36, "i", 346), (60, "i", 2 * codes.shape[1]), (144, "i", segments)]
    fields += [(156, "f", GAIN), (160, "f", -OFFSET), (176, "f", 1 / rate)]
    start = b"#9%09d" % (346 + 2 * codes.shape[1])
    return written(folder / "scope.trc", start, packed(346, order, *fields), codes[0].astype(f"{order}i2"))


def lecroy_big_endian(folder, codes, rate):
    return lecroy(folder, codes, rate, ">")


def rohde_schwarz(folder, codes, rate, form="FLOAT", acquisitions=1):
    """With the samples at each end in which the instrument's filters settle."""
    values = {"SignalFormat": f"eRS_SIGNAL_FORMAT_{form}", "TraceType": "eRS_TRACE_TYPE_NORMAL", "XStart": 0}
    values |= {"XStop": codes.shape[1] / rate, "RecordLength": codes.shape[1], "LeadingSettlingSamples": 5}
    values |= {"NumberOfAcquisitions": acquisitions, "NofQuantisationLevels": 253}
    values |= {"MultiChannelExport": "eRS_ONOFF_ON" if len(codes) > 1 else "eRS_ONOFF_OFF"}
    tags = [f'<Prop Name="{name}" Value="{value}"/>' for name, value in values.items()]
    each = {"VerticalScale": 25.3 * GAIN, "VerticalOffset": OFFSET, "VerticalPosition": 0}
    for name, value in (each | {"ExportState": "eRS_ONOFF_ON", "Source": "eRS_SIGNAL_SOURCE_CH{}"}).items():
        listed = " ".join(f'I_{k}="{str(value).format(k + 1)}"' for k in range(len(codes)))
        tags += [f'<Prop Name="{name}" Value="{value}"/>', f'<Prop Name="MultiChannel{name}" {listed}/>']
    text = f'<?xml version="1.0"?>\n<Database SaveItemType="Data"><Group>{"".join(tags)}</Group></Database>'
    rows = np.pad(codes.T, [(5, 5), (0, 0)])
    if form != "INT8BIT":
        rows = np.pad(volts(rows), [(0, 0), (2 * form.startswith("XY"), 0)])
    written(folder / "scope.Wfm.bin", struct.pack("<II", 4, len(rows)), rows)
    return written(folder / "scope.bin", text.encode())


def rohde_schwarz_codes(folder, codes, rate):
    return rohde_schwarz(folder, codes, rate, "INT8BIT").with_name("scope.Wfm.bin")


def rohde_schwarz_with_times(folder, codes, rate):
    return rohde_schwarz(folder, codes, rate, "XYDOUBLEFLOAT").with_name("scope.Wfm.bin")


def wav(folder, codes, rate):
    from scipy.io import wavfile

    samples = volts(codes).T
    wavfile.write(folder / "scope.wav", 1, samples)
    with (folder / "scope.wav").open("r+b") as file:  # the bytes in a second would overflow their field
        file.seek(24)
        file.write(struct.pack("<I", int(rate)))
    return folder / "scope.wav"


ONE_CHANNEL = [tektronix, tektronix_big_endian, isf, isf_unsigned_bytes, lecroy, lecroy_big_endian]
ANY_CHANNELS = [keysight, rigol_dho, rigol_5000, rigol_7000, rigol_wfm, wav]
ANY_CHANNELS += [rohde_schwarz, rohde_schwarz_codes, rohde_schwarz_with_times]
