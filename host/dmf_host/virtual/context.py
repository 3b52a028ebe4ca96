"""The IIO context of the virtual board: its devices, channels and attributes, as XML."""

from collections.abc import Iterable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from dmf_host import daq3

OUTPUT_PEAK = "virtual_output_peak"

# libiio validates a context against the DTD that comes with it. Each entry: children, attributes.
_GRAMMAR = {
    "context": ("(device)*", "name description"),
    "device": ("(channel | buffer-attribute | debug-attribute)*", "id name"),
    "channel": ("(scan-element?, attribute*)", "id type name"),
    "scan-element": ("EMPTY", "index format"),
    "attribute": ("EMPTY", "name value"),
    "buffer-attribute": ("EMPTY", "name value"),
    "debug-attribute": ("EMPTY", "name value"),
}


def context_xml(rate_hz: float, has_core: bool) -> str:
    """The context, with each attribute's value at boot. The tones are off, but their scales are not zero."""
    root = Element("context", name="network", description=daq3.VIRTUAL_DESCRIPTION)
    rate = {"sampling_frequency": str(int(rate_hz))}
    _add_device(
        root, daq3.ADC_DEVICE, "input", daq3.ADC_FORMAT, ["voltage0", "voltage1"], rate | {"test_mode": "off"}
    )
    dac = _add_device(root, daq3.DAC_DEVICE, "output", daq3.DAC_FORMAT, ["voltage0", "voltage1"], rate)
    SubElement(dac, "debug-attribute", name=OUTPUT_PEAK, value="0")
    for index, name in enumerate(("1A", "1B", "2A", "2B")):
        tone = SubElement(dac, "channel", id=f"altvoltage{index}", type="output", name=name)
        _add_attributes(tone, rate | {"raw": "0", "scale": "0.250000", "frequency": "40000000", "phase": "0"})
    if has_core:
        _add_device(root, daq3.CORE_DEVICE, "input", "le:S16/16>>0", ["voltage0_i", "voltage0_q"], rate)
    grammar = "".join(
        f"<!ELEMENT {tag} {children}>"
        + "".join(f"<!ATTLIST {tag} {key} CDATA #IMPLIED>" for key in keys.split())
        for tag, (children, keys) in _GRAMMAR.items()
    )
    body = ElementTree.tostring(root, encoding="unicode")
    return f'<?xml version="1.0" encoding="utf-8"?><!DOCTYPE context [{grammar}]>{body}'


def attribute_values(device: Element) -> dict[tuple[str, ...], str]:
    """Each attribute of a device, keyed by the words that name it in a READ or WRITE command."""
    scopes: dict[tuple[str, ...], Iterable[Element]] = {
        (): device.findall("attribute"),
        ("DEBUG",): device.findall("debug-attribute"),
        ("BUFFER",): device.findall("buffer-attribute"),
    }
    for channel in device.findall("channel"):
        scopes[channel.attrib["type"].upper(), channel.attrib["id"]] = channel.findall("attribute")
    return {
        (*scope, item.attrib["name"]): item.get("value", "")
        for scope, items in scopes.items()
        for item in items
    }


def _add_device(
    root: Element, name: str, direction: str, sample_format: str, channels: list[str], values: dict[str, str]
) -> Element:
    device = SubElement(root, "device", id=f"iio:device{len(root)}", name=name)
    for index, channel_id in enumerate(channels):
        channel = SubElement(device, "channel", id=channel_id, type=direction)
        SubElement(channel, "scan-element", index=str(index), format=sample_format)
        _add_attributes(channel, values)
    SubElement(device, "buffer-attribute", name="length_align_bytes", value=str(2 * daq3.ALIGN_SAMPLES))
    SubElement(device, "debug-attribute", name="direct_reg_access", value="0x0")
    return device


def _add_attributes(channel: Element, values: dict[str, str]) -> None:
    for name, value in values.items():
        SubElement(channel, "attribute", name=name, value=value)
