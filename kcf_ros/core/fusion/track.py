"""What the detector has shown of one thing, whether it is a target or a bystander."""

from __future__ import annotations

import math
from collections import Counter

from kcf_ros.core.appearance.stripes import Colours, Identity
from kcf_ros.core.fusion.association import Expectation
from kcf_ros.core.fusion.rules import RULES
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.motion import Motion


class Track:
    def __init__(self, box: Box, colours: Colours, clock: float) -> None:
        self.first = self.motion = Motion(box, clock)
        self.identity = Identity([colours])
        self.company_at = -math.inf  # when others were last detected together with it
        self._rival = 0.0  # the likeness that they have lately reached
        self._double_at = -math.inf
        self._votes: Counter[str] = Counter()
        self._viewed_at = -math.inf  # the last clean view; until then, the first one stands in

    @property
    def class_id(self) -> str:
        """The class that it has most often been given."""
        return self._votes.most_common(1)[0][0] if self._votes else ""

    @property
    def unique_since(self) -> float:
        """Whatever was detected elsewhere up to this time is something else."""
        return max(self.motion.seen_at, self._double_at)

    def note_double(self, clock: float) -> None:
        self._double_at = clock

    def unseen(self, clock: float) -> float:
        return max(clock - self.motion.seen_at, 0)

    def expected(self, clock: float) -> Box:
        return self.motion.predict(clock, RULES.silence / (RULES.silence + self.unseen(clock)))

    def expectation(self, clock: float, sighting: Box | None = None) -> Expectation:
        """`sighting` is where its tracker had it."""
        boxes, unseen = [self.expected(clock)], self.unseen(clock)
        if sighting:
            boxes, unseen = [*boxes, sighting], min(unseen, RULES.habit)
        return Expectation((*boxes,), self.motion.gate(unseen), unseen, self._rival, self.class_id)

    def see(self, box: Box, class_id: str, clock: float) -> None:
        if class_id:
            self._votes[class_id] += 1
        if clock > self.motion.seen_at:
            self.motion = self.motion.moved_to(box, clock, smoothing=RULES.habit)

    def learn(self, colours: Colours, clock: float) -> None:
        """Take in a view that nothing else overlaps."""
        if clock - self._viewed_at >= RULES.habit:
            is_first = self._viewed_at == -math.inf
            self.identity = Identity([colours]) if is_first else self.identity.with_view(colours)
            self._viewed_at = clock

    def note_company(self, likeness: float, clock: float) -> None:
        fading = math.exp(min(self.company_at - clock, 0) / RULES.silence)
        self._rival, self.company_at = max(likeness, self._rival * fading), clock

    def absorb(self, younger: Track) -> None:
        """Take over a track that has turned out to be the same thing."""
        self.motion = younger.motion
        self._votes += younger._votes
        if younger._viewed_at > self._viewed_at:
            for view in younger.identity.views:
                self.identity = self.identity.with_view(view)
            self._viewed_at = younger._viewed_at

    def zoom(self, factor_x: float, factor_y: float) -> None:
        self.first, self.motion = (
            each.zoomed(factor_x, factor_y) for each in (self.first, self.motion)
        )
