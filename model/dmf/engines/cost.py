"""Real multiplies for each symbol in the steady state, counted from each receiver's structure."""

from dmf.engines.classical import weight_count
from dmf.link.config import LinkConfig
from dmf.link.filters import low_pass_taps
from dmf.receive.engine import DEFAULT_FEEDBACK_TAPS


def multiplies_per_symbol(link: LinkConfig, kind: str) -> int:
    """Timing interpolation and work done once a frame or less (features, the network, a refit) are left out.

    The paper's low-pass is folded into the pair. LMS and RLS are counted as a designer would build them:
    the CMF at two outputs a symbol, then complex weights on those and on the decisions.
    """
    pair, weights = 2 * link.tap_count, weight_count(link)
    low_pass = 2 * (len(low_pass_taps(link)) - 1)
    return {
        "cmf": pair + low_pass + 4,
        "paper": pair + low_pass + 4,
        "dmf": pair + 4 * DEFAULT_FEEDBACK_TAPS + 4 + 10,  # the gain, and the loops' error sums
        "lms": 2 * pair + 8 * weights + 2,
        "rls": 2 * pair + 6 * weights**2 + 16 * weights,
    }[kind]
