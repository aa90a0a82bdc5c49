"""How far the detector can be trusted on one track."""

from __future__ import annotations

import math

# The detector knows an object after so many hits, if they span so many seconds.
_KNOWN_HITS, _KNOWN_SECONDS = 3, 0.5
_MEMORY_SECONDS = 20.0  # The whole record fades with this time constant.
_MAX_STEP_SECONDS = 1.0  # One answer counts for no longer than this.
_RELIABLE_RECALL = 0.75  # A reliable detector sees the object for this share of the time.
_PRIOR_MISSED_SECONDS = 1.0  # Every record starts with these, so that trust has to be earned.
_GAP_MARGIN = 1.5  # A gap is usual up to this multiple of the longest so far.


class Reliability:
    """Misses come in bursts, so they count by how long they last and not by their number.

    Only a miss of something that was there speaks against the detector. That is known when a
    detection confirms the box which the tracker held meanwhile.
    """

    def __init__(self, time: float) -> None:
        self.hits = 0
        self.missed_for = 0.0  # seconds from the first miss of the present gap to its last
        self._seen, self._missed = 0.0, _PRIOR_MISSED_SECONDS  # seconds, fading
        self._longest_gap = 0.0
        self._gap_start: float | None = None
        self._time = time

    @property
    def is_known(self) -> bool:
        return self.hits >= _KNOWN_HITS and self._seen >= _KNOWN_SECONDS

    @property
    def is_missing(self) -> bool:
        return self._gap_start is not None

    @property
    def is_reliable(self) -> bool:
        """Tell whether the detector would soon see the object, if it were in view."""
        return self._seen >= _RELIABLE_RECALL * (self._seen + self._missed)

    @property
    def usual_gap(self) -> float:
        """Return the seconds of misses that are no evidence against the track."""
        return _GAP_MARGIN * self._longest_gap

    def note_hit(self, time: float, *, was_in_view: bool) -> None:
        self._seen += self._advance(time)
        if self._gap_start is not None and was_in_view:
            self._missed += time - self._gap_start
            self._longest_gap = max(self._longest_gap, time - self._gap_start)
        self.hits, self.missed_for, self._gap_start = self.hits + 1, 0.0, None

    def note_miss(self, time: float) -> None:
        self._advance(time)
        self._gap_start = time if self._gap_start is None else self._gap_start
        self.missed_for = time - self._gap_start

    def clear_gap(self) -> None:
        """The detector couldn't see the object, so the present gap says nothing of either."""
        self.missed_for, self._gap_start = 0.0, None

    def _advance(self, time: float) -> float:
        seconds = min(max(time - self._time, 0.0), _MAX_STEP_SECONDS)
        fading, self._time = math.exp(-seconds / _MEMORY_SECONDS), max(time, self._time)
        self._missed *= fading
        self._longest_gap *= fading
        self._seen = max(self._seen * fading, min(self._seen, _KNOWN_SECONDS))
        return seconds
