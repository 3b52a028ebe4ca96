"""Recognising a table of bits, and gathering them into labels."""

from collections.abc import Sequence

import numpy as np

from dmf.dsp.arrays import IntArray, RealArray
from dmf.link.config import MAX_POINTS, LinkConfig
from dmf.link.errors import DmfError
from dmf.link.known import FEWEST_KNOWN
from dmf.link.qam import bit_labels, constellation_name, label_bits

_WIDEST = MAX_POINTS.bit_length() - 1
# Each label's bits, highest first, as a reader takes them when nothing parts them: 0110 is 110.
_SPELT = label_bits(_WIDEST, np.arange(MAX_POINTS)) @ 10 ** np.arange(_WIDEST)[::-1]


def labels_from_bits(name: str, columns: Sequence[RealArray], bands: Sequence[LinkConfig]) -> list[IntArray]:
    """Each band's labels, or an empty list if the columns are not bits.

    A band has one column of all its bits, one column for each bit of a symbol, or one column of words.
    """
    if len(columns[0]) < FEWEST_KNOWN or not all(np.isin(values, _SPELT).all() for values in columns):
        return []
    if len(columns) == len(bands):
        return [_from_column(name, values, band) for values, band in zip(columns, bands, strict=True)]
    if max(values.max() for values in columns) > 1:
        return []
    widths = [band.bits_per_symbol for band in bands]
    if len(columns) != sum(widths):
        raise DmfError(
            f"{name} holds {len(columns)} columns of bits, but a symbol has {' + '.join(map(str, widths))}. "
            "Check --qam, or save all the bits in one column."
        )
    tables = np.split(np.column_stack(columns).astype(np.uint8), np.cumsum(widths)[:-1], axis=1)
    return list(map(bit_labels, widths, tables))


def _from_column(name: str, values: RealArray, link: LinkConfig) -> IntArray:
    width = link.bits_per_symbol
    symbol = f"a symbol of {constellation_name(link)} has {width}. Check --qam."
    if values.max() > 1:
        labels = np.searchsorted(_SPELT, values)
        if (longest := int(labels.max()).bit_length()) != width:
            raise DmfError(f"{name} holds words of {longest} bits, but {symbol}")
        return labels
    if len(values) % width:
        raise DmfError(f"{name} holds {len(values):,} bits, which make no whole number of symbols: {symbol}")
    return bit_labels(width, values.astype(np.uint8))
