"""The whole core: converter codes in, symbols out, bit for bit as `dmf_core` gives them."""

from collections import deque
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dmf.dsp.arrays import IntArray
from dmf.golden.core import dimensions as d
from dmf.golden.core.controller import Controller
from dmf.golden.core.detector import Detection, Detector
from dmf.golden.core.settings import CLOCK_RATE_FRACTION, Mode, Settings, Source
from dmf.golden.core.squelch import Squelch
from dmf.golden.core.state import LOCKED, SLICED
from dmf.golden.core.tracker import Tracker
from dmf.golden.features import block_features
from dmf.golden.formats import FEATURE_COUNT, LANES
from dmf.golden.network import required
from dmf.link.config import LinkConfig

if TYPE_CHECKING:
    from dmf.network.model import Model

_PIECE_SAMPLES = 1 << 18


class Core:
    """A core just out of reset. Its symbols do not depend on how the codes are cut into chunks.

    With no `model` it makes no prediction, so every solve starts from the CMF.
    """

    def __init__(self, link: LinkConfig, model: "Model | None", settings: Settings) -> None:
        self._link, self._network = link, model and required(model.integer, link)
        self.settings, self.size = settings, d.dimensions(link)
        self._detector = Detector(link, self.size, settings.preamble)
        self._tracker = Tracker(
            self.size, settings.qam_code, settings.preamble, settings.mode == Mode.ADAPTIVE
        )
        self._controller = Controller(link, self.size, settings, self._tracker)
        self._squelch = Squelch(settings.qam_code)
        self.canceller = self._tracker.canceller
        self._clock = 0
        self._odd_samples: IntArray = np.zeros(0, np.int16)
        self._recent: IntArray = np.zeros(2 * d.PREAMBLE_SYMBOLS * link.samples_per_symbol, np.int16)
        self._feature_block = np.zeros(LANES * (self.size.feature_words + d.FEATURE_GAP_WORDS), np.int16)
        self._detections: deque[tuple[int, tuple[Detection, IntArray]]] = deque()
        self._filling: list[tuple[int, IntArray]] = []  # stores that await samples, each with its first
        self._rescores: deque[tuple[int, bool]] = deque()
        self._predictions: deque[tuple[int, Callable[[], IntArray]]] = deque()
        self._features: Callable[[], IntArray] = np.zeros(FEATURE_COUNT, np.int64).copy

    @property
    def features(self) -> IntArray:
        """Of the last whole block."""
        return self._features()

    @property
    def locked(self) -> bool:
        return self._tracker["state"] == LOCKED

    @property
    def lock_losses(self) -> int:
        """Each sets the hardware's `lock_lost` flag."""
        return self._tracker["losses"]

    @property
    def tap_source(self) -> Source:
        return self._controller.tap_source

    @property
    def flipped(self) -> bool:
        return bool(self._tracker["flipped"])

    @property
    def solutions(self) -> int:
        """How many of the solver's have gone into use."""
        return self._controller.solutions

    @property
    def solver_error(self) -> int:
        return self._controller.solver_error

    @property
    def error_power(self) -> int:
        """Of the output, over a window."""
        return self._tracker["output_error"]

    @property
    def error_before(self) -> int:
        return self.canceller["error_before"]

    @property
    def error_after(self) -> int:
        return self.canceller["error_after"]

    @property
    def canceller_loaded(self) -> bool:
        return self.canceller.weights is not None

    @property
    def canceller_active(self) -> bool:
        return bool(self.canceller["active"])

    @property
    def clock_rate(self) -> int:
        return self._tracker["rate"] >> d.TIMING_FRACTION - CLOCK_RATE_FRACTION

    @property
    def taps(self) -> IntArray:
        """The taps in use and then the feedback, shape (taps + 6, 2)."""
        return self._tracker.taps

    @property
    def first_frame_sample(self) -> int | None:
        """Where in the codes the first frame's window starts. The hardware has no register for this."""
        return self._controller.first_frame_sample

    @property
    def next_sample(self) -> int:
        """Where in the codes the next symbol's window starts. Nor has it one for this."""
        return self._tracker.next_start - d.LOOK_AHEAD_SYMBOLS * self._link.samples_per_symbol

    def push(self, codes: IntArray) -> Any:
        """Take the next codes. Gives a `state.SYMBOL` for each period, `size.latency_words` behind them."""
        return self._squelch.push(self.sliced(codes))

    def sliced(self, codes: IntArray) -> Any:
        """In place of `push`: a `state.SLICED` for each period, in lock or not. No board gives these."""
        codes = np.concatenate([self._odd_samples, codes.astype(np.int16, copy=False)])
        whole = len(codes) - len(codes) % LANES
        self._odd_samples = codes[whole:].copy()
        pieces = [np.zeros(0, SLICED)]
        for at in range(0, whole, _PIECE_SAMPLES):
            piece = codes[at : min(at + _PIECE_SAMPLES, whole)]
            if self._network:
                self._predict(piece)
            self._listen(piece)
            self._clock += len(piece) // LANES
            pieces += self._catch_up()
        return np.concatenate(pieces, dtype=SLICED)

    def _predict(self, codes: IntArray) -> None:
        period, full, clock = len(self._feature_block), LANES * self.size.feature_words, self._clock
        while len(codes):
            filled = LANES * clock % period
            if not filled:
                due = clock + self.size.feature_words + d.PREDICTION_DEADLINE
                self._rescores.append((due - self.size.rescore_lead, True))
            count = min(len(codes), (full if filled < full else period) - filled)
            self._feature_block[filled : filled + count] = codes[:count]
            codes, clock = codes[count:], clock + count // LANES
            if filled + count == full:
                # Most predictions are never tried, so each is worked out only when something asks for it.
                self._features = cache(partial(block_features, self._link, self._feature_block.copy()))
                self._predictions.append((clock + d.PREDICTION_DEADLINE, partial(self._taps, self._features)))

    def _taps(self, features: Callable[[], IntArray]) -> IntArray:
        assert self._network
        return self._network.candidate(features())

    def _listen(self, codes: IntArray) -> None:
        centred, detections = self._detector.push(codes)
        self._tracker.feed(centred)
        origin = LANES * self._clock - len(self._recent)
        recent = np.concatenate([self._recent, centred])
        for detection in detections:
            stored: IntArray = np.zeros(self.size.stored_samples, np.int16)
            self._filling.append((detection.first_sample, stored))
            self._detections.append((detection.clock, (detection, stored)))
        for first, stored in self._filling:
            begin = max(first, origin)
            arrived = recent[begin - origin : first + len(stored) - origin]
            stored[begin - first :][: len(arrived)] = arrived
        self._filling = [store for store in self._filling if store[0] + len(store[1]) > origin + len(recent)]
        self._recent = recent[-len(self._recent) :]

    def _catch_up(self) -> list[Any]:
        """Make every plan up to now. Those at which the controller has nothing to do run in one call."""
        tracker, controller, pieces = self._tracker, self._controller, []
        queues = self._detections, self._rescores, self._predictions
        while True:
            next_event = min([self._clock] + [queue[0][0] for queue in queues if queue])
            symbols, plans = tracker.run(next_event, controller.idle_plans)
            controller.skip(plans)
            pieces.append(symbols)
            if (clock := tracker.plan_clock) >= self._clock:
                return pieces
            controller.before_plan(*(_latest(queue, clock) for queue in queues))
            pieces.append(tracker.run(self._clock, 1)[0])
            controller.after_plan()


def _latest(queue: deque[Any], clock: int) -> Any:
    """Remove the events up to `clock`, and give the last, if any."""
    event = None
    while queue and queue[0][0] <= clock:
        event = queue.popleft()[1]
    return event
