"""How far the detector can be trusted on one track."""

from __future__ import annotations

import math

_KNOWN_HITS = 3  # from which the detector knows an object, if they also span
_KNOWN_SECONDS = 0.5
_MEMORY = 20.0  # seconds over which the recall is averaged, and a long gap is forgotten
_LONGEST_STEP = 1.0  # seconds for which one answer speaks
_RELIABLE_RECALL = 0.75
_FIRST_OVERLOOKED = (
    1.0  # seconds that are held against any detector, so that trust has to be earned
)
_GAP_MARGIN = 1.5  # factor on the longest gap so far, within which another is no surprise


class Reliability:
    """Misses come in bursts, so they count by how long they last and not by their number.

    Only a miss of something that was there speaks against the detector. That is known when a
    detection confirms the box which the tracker held meanwhile.
    """

    def __init__(self, time: float) -> None:
        self.hits = 0
        self.missed_for = 0.0  # seconds from the first miss of the present gap to its last
        self._seen, self._overlooked = 0.0, _FIRST_OVERLOOKED  # seconds, fading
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
        """Whether the detector would soon see the object, if it were in view."""
        return self._seen >= _RELIABLE_RECALL * (self._seen + self._overlooked)

    @property
    def usual_gap(self) -> float:
        """Seconds of misses that mean nothing."""
        return _GAP_MARGIN * self._longest_gap

    def note_hit(self, time: float, *, was_in_view: bool) -> None:
        self._seen += self._advance(time)
        if self._gap_start is not None and was_in_view:
            self._overlooked += time - self._gap_start
            self._longest_gap = max(self._longest_gap, time - self._gap_start)
        self.hits, self.missed_for, self._gap_start = self.hits + 1, 0.0, None

    def note_miss(self, time: float) -> None:
        self._advance(time)
        self._gap_start = time if self._gap_start is None else self._gap_start
        self.missed_for = time - self._gap_start

    def excuse(self) -> None:
        """The detector couldn't see the object, so the present gap says nothing of either."""
        self.missed_for, self._gap_start = 0.0, None

    def _advance(self, time: float) -> float:
        seconds = min(max(time - self._time, 0.0), _LONGEST_STEP)
        fading, self._time = math.exp(-seconds / _MEMORY), max(time, self._time)
        self._overlooked *= fading
        self._longest_gap *= fading
        self._seen = max(self._seen * fading, min(self._seen, _KNOWN_SECONDS))
        return seconds
