"""Which target feeds the outputs that carry no id and no state."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kcf_ros.core.result import State, Target


class Following:
    """One target for as long as it lives, then the oldest. Only a silence can tell of a change."""

    def __init__(self) -> None:
        self._id: str | None = None
        self._seen_at = -math.inf

    def choose(self, targets: Sequence[Target], clock: float, silence: float) -> Target | None:
        """The followed target, if this frame has measured it."""
        target = next((target for target in targets if target.id == self._id), None)
        if target is None and targets and clock - self._seen_at >= silence:
            target = targets[0]
        if target is None or target.result.state is not State.TRACKING:
            return None
        self._id, self._seen_at = target.id, clock
        return target
