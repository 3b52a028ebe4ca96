"""The description of a link."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from dmf.link.errors import DmfError

DAQ3_RATE_HZ = 3.7e9 / 3
DAQ3_ADC_BITS = 14
QAM_ORDERS = (4, 8, 16, 32, 64, 128, 256)
MAX_POINTS = 1024
MAX_TAPS = 8192
MAX_BANDS = 64
MAX_POWER_DB = 40
MAX_FRAME_SYMBOLS = 1_000_000
_WHOLE = 1e-9  # a ratio of rates this near to a whole number is one


@dataclass(frozen=True)
class LinkConfig:
    """One CAP link. Each default is the paper's value.

    `constellation` lists a user's own points in label order, at any scale, and sets `qam`.
    `bands` makes the link m-CAP: each is a single-band link at the same sample rate.
    `power_db` raises a band's energy per symbol above that of the others. The total power stays the same.
    """

    sample_rate_hz: float = DAQ3_RATE_HZ
    symbol_rate_hz: float = DAQ3_RATE_HZ / 24
    carrier_hz: float = 50e6
    roll_off: float = 0.25
    span_symbols: int = 8
    qam: int = 4
    frame_symbols: int = 10_000
    preamble_symbols: int = 64
    constellation: tuple[complex, ...] = ()
    bands: tuple["LinkConfig", ...] = ()
    power_db: float = 0.0

    def __post_init__(self) -> None:
        self._settle("sample_rate_hz", float, 1, 1e13)
        self._settle("symbol_rate_hz", float, 1, 1e13)
        self._settle("carrier_hz", float, 1, 1e13)
        self._settle("roll_off", float, 0, 1)
        self._settle("power_db", float, -MAX_POWER_DB, MAX_POWER_DB)
        self._settle("span_symbols", int, 2, 128)
        self._settle("frame_symbols", int, 128, MAX_FRAME_SYMBOLS)
        self._settle("preamble_symbols", int, 32, min(self.frame_symbols - 1, 1024))
        self._check_constellation()
        if self.bands:
            self._check_bands()
        else:
            self._check_band()

    @property
    def samples_per_symbol(self) -> int:
        """What the receiver works at: the ratio of the rates, rounded up where it is not whole."""
        return math.ceil(self.sample_rate_hz / self.symbol_rate_hz * (1 - _WHOLE))

    @property
    def has_whole_ratio(self) -> bool:
        return math.isclose(self.sample_rate_hz, self.working_rate_hz, rel_tol=2 * _WHOLE)

    @property
    def working_rate_hz(self) -> float:
        """The rate of the receiver's taps, at which a symbol spans a whole number of samples."""
        return self.samples_per_symbol * self.symbol_rate_hz

    @property
    def tap_count(self) -> int:
        return self.span_symbols * self.samples_per_symbol

    @property
    def bits_per_symbol(self) -> int:
        return self.qam.bit_length() - 1

    @property
    def band_edges_hz(self) -> tuple[float, float]:
        """The lowest and highest frequency that the signal occupies."""
        halves = [(band.carrier_hz, (1 + band.roll_off) * band.symbol_rate_hz / 2) for band in self.split()]
        return min(mid - half for mid, half in halves), max(mid + half for mid, half in halves)

    @property
    def bandwidth_hz(self) -> float:
        """The paper's B, of which a cutoff is a fraction (equation 7). The signal is centred on B / 2."""
        return sum(self.band_edges_hz)

    def split(self) -> tuple["LinkConfig", ...]:
        """One single-band link for each band."""
        return self.bands or (self,)

    def with_qam(self, qam: int) -> "LinkConfig":
        """The same link with a standard constellation in every band."""
        return replace(self, qam=qam, constellation=(), bands=tuple(b.with_qam(qam) for b in self.bands))

    def pulse_differences(self, other: "LinkConfig") -> list[str]:
        """Why taps made for this link would not fit `other`: empty if they would."""
        keys = ("working_rate_hz", "symbol_rate_hz", "carrier_hz", "roll_off", "span_symbols")
        return [
            f"{key.replace('working', 'sample')} is {getattr(self, key):.9g}, not {getattr(other, key):.9g}"
            for key in keys
            if not math.isclose(getattr(self, key), getattr(other, key), rel_tol=1e-4)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON or TOML, which `from_dict` reads back."""
        table = {field.name: getattr(self, field.name) for field in fields(self)}
        table["constellation"] = [[point.real, point.imag] for point in self.constellation]
        table["bands"] = [band.to_dict() for band in self.bands]
        if not self.power_db:  # a model's hash covers its link, and must not change with a key that it lacks
            del table["power_db"]
        return table

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "LinkConfig":
        """A link from a file's keys. Each table in `bands` inherits the keys that it leaves out."""
        names = [field.name for field in fields(cls)]
        for key in table.keys() - names:
            near = get_close_matches(key, names, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(names)}."
            raise DmfError(f"a link has no key {key!r}. {advice}")
        values = dict(table)
        bands = values.pop("bands", [])
        if not isinstance(bands, list) or not all(isinstance(band, Mapping) for band in bands):
            raise DmfError("bands must be a list of tables: start each with [[bands]].")
        # A band that names its own order does not inherit the link's table of points.
        bands = [values | ({"constellation": []} if "qam" in band else {}) | dict(band) for band in bands]
        try:
            values["constellation"] = tuple(complex(i, q) for i, q in values.get("constellation", []))
        except (TypeError, ValueError):
            raise DmfError("constellation must be a list of [I, Q] pairs of numbers.") from None
        return cls(**values, bands=tuple(map(cls.from_dict, bands)))

    def _settle(self, key: str, kind: type, lowest: float, highest: float) -> None:
        value = getattr(self, key)
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not is_number or not lowest <= value <= highest or (kind is int and value != int(value)):
            wanted = "a whole number" if kind is int else "a number"
            raise DmfError(f"{key} is {value!r}; it must be {wanted} from {lowest:g} to {highest:g}.")
        object.__setattr__(self, key, kind(value))

    def _check_constellation(self) -> None:
        points = tuple(complex(point) for point in self.constellation)
        if points:
            count = len(points)
            if not 2 <= count <= MAX_POINTS or count & (count - 1):
                raise DmfError(
                    f"constellation has {count} points; it needs a power of two, 2 to {MAX_POINTS}."
                )
            if len(set(points)) < count or not all(math.isfinite(abs(point)) for point in points):
                raise DmfError("constellation has a repeated or infinite point; each label needs its own.")
        elif not isinstance(self.qam, Integral) or self.qam not in QAM_ORDERS:
            raise DmfError(
                f"qam is {self.qam!r}; it must be one of {', '.join(map(str, QAM_ORDERS))}. "
                "For another constellation, list its points in a link file."
            )
        object.__setattr__(self, "constellation", points)
        object.__setattr__(self, "qam", len(points) or int(self.qam))

    def _check_band(self) -> None:
        low, high = self.band_edges_hz
        slack = 1e-3 * self.symbol_rate_hz  # rates are often typed rounded
        if low < -slack:
            raise DmfError(
                f"carrier_hz is {self.carrier_hz:g}, which puts the band's lower edge below 0 Hz. "
                f"At this symbol rate and roll-off it must be at least {self.carrier_hz - low:g}."
            )
        if high > self.sample_rate_hz / 2 + slack:
            raise DmfError(
                f"sample_rate_hz is {self.sample_rate_hz:g}, but the band reaches {high:g} Hz. "
                f"It must be at least {2 * high:g}."
            )
        if self.tap_count > MAX_TAPS:
            raise DmfError(
                f"span_symbols at this sample rate makes {self.tap_count:,} taps; "
                f"the limit is {MAX_TAPS:,}. Lower sample_rate_hz: captures at a higher rate are resampled."
            )

    def _check_bands(self) -> None:
        object.__setattr__(self, "bands", tuple(self.bands))
        if len(self.bands) > MAX_BANDS:
            raise DmfError(f"the link lists {len(self.bands)} bands; the limit is {MAX_BANDS}.")
        for number, band in enumerate(self.bands, 1):
            if band.bands or band.sample_rate_hz != self.sample_rate_hz:
                raise DmfError(f"band {number} must share the link's sample rate and list no bands itself.")
            for earlier, other in enumerate(self.bands[: number - 1], 1):
                needed = (band.symbol_rate_hz + other.symbol_rate_hz) / 2
                if abs(band.carrier_hz - other.carrier_hz) < 0.999 * needed:
                    raise DmfError(
                        f"bands {earlier} and {number} overlap: space their carriers by {needed:g} Hz."
                    )
