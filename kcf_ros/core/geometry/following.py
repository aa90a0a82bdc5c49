"""Which target feeds the outputs that carry no id and no state."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kcf_ros.core.result import State, Target


class Following:
    """It follows the latest pick for as long as that lives, and then the oldest target.

    Only a silence can tell a consumer of a change that the operator didn't make.
    """

    def __init__(self) -> None:
        self.id: str | None = None
        self._seen_at = -math.inf

    def pick(self, id: str, clock: float) -> None:
        self.id, self._seen_at = id, clock

    def choose(self, targets: Sequence[Target], clock: float, silence: float) -> Target | None:
        """Return the followed target, if this frame has measured it."""
        target = next((target for target in targets if target.id == self.id), None)
        if target is None and targets and clock - self._seen_at >= silence:
            target = targets[0]
            self.id = target.id
        if target is None or target.result.state is not State.TRACKING:
            return None
        self._seen_at = clock
        return target
