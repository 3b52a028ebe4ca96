"""Oscilloscope exports, each written from volts and a rate. A second channel is a quiet one."""

import numpy as np


def rows(form, *columns):
    return "".join(
        form.format(*row) + "\n" for row in zip(*(np.asarray(c).tolist() for c in columns), strict=True)
    )


def times(volts, rate):
    return (np.arange(len(volts)) - len(volts) // 2) / rate


def quiet(volts):
    return 1e-3 * np.random.default_rng(1).standard_normal(len(volts))


def beside(settings, table, blank):
    lines = table.splitlines()
    return "".join(f"{settings[k] if k < len(settings) else blank},{line}\n" for k, line in enumerate(lines))


def names_and_units(volts, rate):
    return "x-axis,1,2\nsecond,Volt,Volt\n" + rows(
        "{:+.5E},{:+.5E},{:+.5E}", times(volts, rate), quiet(volts), volts
    )


def settings_beside(volts, rate):
    settings = [
        f"Record Length,{len(volts):e},",
        f"Sample Interval,{1 / rate:e},",
        "Trigger Point,1.25e+03,",
        ",,",
    ]
    settings += ["Source,CH1,", "Vertical Scale,1.0e+00,", "Horizontal Scale,5.0e-08,", "Model Number,X2022,"]
    return beside(settings, rows("{:016.12f},{:10.5f},", times(volts, rate), volts), ",,")


def index_and_increment(volts, rate):
    head = f"X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-3.000000e-07,{1 / rate:e}\n"
    return (head + rows("{},{:.2e},{:.2e},", range(len(volts)), volts, quiet(volts))).replace("\n", "\r\n")


def bare_column(volts, rate):
    return rows("{:.8g}\r", volts)


def quoted_settings_beside(volts, rate):
    settings = [
        f'"Record Length",{len(volts)},"Points"',
        f'"Sample Interval",{1 / rate:.8e},s',
        '"Trigger Time",0.4,s',
    ]
    return beside(settings, rows("{:.8e},{:.8e}", times(volts, rate), volts), '"",,')


def segment_header(volts, rate):
    head = (
        f"SCOPE8254,51221,Waveform\nSegments,1,SegmentSize,{len(volts)}\nSegment,TrigTime,TimeSinceSegment1\n"
    )
    return head + "#1,14-Mar-2024 10:22:31,0\nTime,Ampl\n" + rows("{:.7g},{:.6g}", times(volts, rate), volts)


def interval_by_channel(volts, rate):
    head = f"Record Length,Analog:{len(volts)}\nSample Interval,CH1:{1 / rate:.12f}\nVertical Units,CH1:V\n"
    return (
        head
        + "Horizontal Scale,0.0000500\nSource,CH1\nSecond,Volt\n"
        + rows("{:.11f},{:.5f}", times(volts, rate), volts)
    )


def names_beside_settings(volts, rate):
    settings = [
        f"Record Length,{len(volts)},",
        f"Sample Interval,CH1:{1 / rate:.13f},",
        "Vertical Unit,CH1:V,",
    ]
    return beside(
        settings, "Source,CH1\nSecond,Volt\n" + rows("{:.11f},{:.5f}", times(volts, rate), volts), ",,"
    )


def time_for_each_channel(volts, rate):
    head = "Model,MSO\n\nChannel,CH1,,Channel,CH2\n"
    head += f"Sample Interval,{1 / rate:.8e},,Sample Interval,{1 / rate:.8e}\n"
    head += f"Record Length,{len(volts)},,Record Length,{len(volts)}\n,,,,\nTIME,CH1,,TIME,CH2\n"
    return head + rows("{0:.7e},{1:.6g},,{0:.7e},{2:.6g}", times(volts, rate), volts, quiet(volts))


def unit_row(volts, rate):
    table = rows("{:.8f},{:.6f},{:.6f}", 1e6 * times(volts, rate), 1e3 * volts, quiet(volts))
    return "Time,Channel A,Channel B\n(us),(mV),(V)\n\n" + table


def european_unit_row(volts, rate):
    table = rows("{:.8f};{:.6f}", 1e3 * times(volts, rate), 1e3 * volts).replace(".", ",")
    return "Zeit;Kanal A\n(ms);(mV)\n\n" + table


def labelled_settings(volts, rate):
    head = f"Revision:,0\nType:,interpolation\nPoints:,{len(volts)}\nCount:,1\nXDispRange:,2.0E-4\n"
    head += (
        f"XInc:,{1 / rate:.5E}\nXOrg:,-1.0E-4\nXUnits:,second\nYInc:,1.2E-5\nMax Bandwidth:,4E+9\nData:,\n"
    )
    return head + rows(",{:.5E}", volts)


def empty_first_column(volts, rate):
    head = f'"Header Size",8\n"TraceName","CH1","CH2"\n"BlockSize",{len(volts)},{len(volts)}\n'
    head += (
        f'"SampleRate",{rate:.1f},{rate:.1f}\n"HResolution",{1 / rate:.6E},{1 / rate:.6E}\n"HUnit","s","s"\n'
    )
    return (
        head
        + '"HOffset",-5.0E-04,-5.0E-04\n"DisplayPointNo.",1,1\n'
        + rows(",{:.4E},{:.4E}", volts, quiet(volts))
    )


def settings_in_names(volts, rate):
    return f"CH1V,t0 =-6.000000e-03, tInc = {1 / rate:e},\n" + rows("{:e},,", volts)


def comments_with_units(volts, rate):
    return f"#Device: 3\n#Sample rate: {rate / 1e6:.10g} MSa/s\n#Samples: {len(volts)}\n" + rows(
        "{:.6g}", volts
    )


def interval_with_unit(volts, rate):
    head = f"Period :,T=20ns\nTime interval :,{1e6 / rate:.9f}uS\n\nn,CH1(mV)\n"
    return head + rows("{},{:.2f}", np.arange(len(volts)) + 1, 1e3 * volts)


def few_digits(volts, rate):
    return "in s,C1 in V\n" + rows("{:.3E},{:.4E}", times(volts, rate), volts)


def aligned_with_spaces(volts, rate):
    return "% Time (ns)   Channel A (V)\n" + rows("  {:14.4f}   {:12.6f}", 1e9 * times(volts, rate), volts)


def empty_rows_at_the_ends(volts, rate):
    cells = ["", "", *(f"{v:+.5E}" for v in volts), ""]
    return "x-axis,1\nsecond,Volt\n" + rows("{:+.6E},{}", times(cells, rate), cells)


def one_row(volts, rate):
    return ",".join(f"{v:.6g}" for v in volts) + "\n"


def decimal_commas_alone(volts, rate):
    return rows("{:.6g}", volts).replace(".", ",")


# Each layout: the channel that carries the volts, the channels in all, and whether it states a rate.
LAYOUTS = {
    names_and_units: (2, 2, True),
    settings_beside: (1, 1, True),
    index_and_increment: (1, 2, True),
    bare_column: (1, 1, False),
    quoted_settings_beside: (1, 1, True),
    segment_header: (1, 1, True),
    interval_by_channel: (1, 1, True),
    names_beside_settings: (1, 1, True),
    time_for_each_channel: (1, 2, True),
    unit_row: (1, 2, True),
    european_unit_row: (1, 1, True),
    labelled_settings: (1, 1, True),
    empty_first_column: (1, 2, True),
    settings_in_names: (1, 1, True),
    comments_with_units: (1, 1, True),
    interval_with_unit: (1, 1, True),
    few_digits: (1, 1, True),
    aligned_with_spaces: (1, 1, True),
    empty_rows_at_the_ends: (1, 1, True),
    one_row: (1, 1, False),
    decimal_commas_alone: (1, 1, False),
}
