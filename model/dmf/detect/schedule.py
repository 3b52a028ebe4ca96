"""When to look for distortion again. A look costs as much as decoding many windows does."""

import math

_RISE = 1.1  # of the error over the least since the last look, which may be a change of distortion
_USEFUL = 0.97  # of the error before, for a look to have been worth it
# Rows between looks.
_SHORTEST_PAUSE = 1 << 14
_LONGEST_PAUSE, _LONGEST_PAUSE_CANCELLING = 1 << 24, 1 << 21
_BACKOFF = 4  # by which the pause grows after a look that was not worth it, as in a fade


class Schedule:
    def __init__(self) -> None:
        self._earliest = self._latest = -math.inf
        self._pause, self._least_error = 0, math.inf

    def is_due(self, row: int, error: float) -> bool:
        """Given the mean squared error against decisions there."""
        self._least_error = min(self._least_error, error or math.inf)
        return row >= self._latest or (row >= self._earliest and error > _RISE * self._least_error)

    def note_look(self, row: int, error_before: float, error_after: float, is_cancelling: bool) -> None:
        longest = _LONGEST_PAUSE_CANCELLING if is_cancelling else _LONGEST_PAUSE
        was_useful = error_after < _USEFUL * error_before
        self._pause = 0 if was_useful else min(max(_BACKOFF * self._pause, _SHORTEST_PAUSE), longest)
        self._earliest, self._latest, self._least_error = (
            row + self._pause - _SHORTEST_PAUSE // 2,
            row + longest,
            error_after,
        )
