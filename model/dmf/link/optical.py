"""Noise from received optical power."""

import math

# Noise over signal falls as 1/P^2 for thermal noise and 1/P for shot noise, then meets a ceiling.
# The thermal term puts Es/N0 at 15 dB for -12.5 dBm, which fits the paper's cutoffs 0.75 and 0.9.
# The paper gives no figures for the other two: they level the curves off above -5 dBm, as its do.
_THERMAL_MW2 = 9.4e-5
_SHOT_MW = 5e-5
_CEILING_DB = 30.0


def esn0_db_at(power_dbm: float) -> float:
    """Es/N0 at a received optical power."""
    power_mw = 10 ** (power_dbm / 10)
    return -10 * math.log10(_THERMAL_MW2 / power_mw**2 + _SHOT_MW / power_mw + 10 ** (-_CEILING_DB / 10))
