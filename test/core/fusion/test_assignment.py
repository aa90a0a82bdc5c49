import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from kcf_ros.core.fusion.assignment import assign


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("gated", [0, 0.5, 0.9, 1])
def test_the_assignment_is_as_good_as_scipys(gated, has_ties):
    random = np.random.default_rng(0)
    for _ in range(100):
        scores = random.normal(0, 2, random.integers(0, 25, 2)).round(0 if has_ties else 12)
        scores[random.random(scores.shape) < gated] = -np.inf
        gains = np.maximum(scores + 1, 0)
        best = linear_sum_assignment(gains, maximize=True)
        pairs = assign(scores, -1)
        assert len({*pairs.values()}) == len(pairs) and all(gains[pair] for pair in pairs.items())
        assert sum(gains[pair] for pair in pairs.items()) == pytest.approx(gains[best].sum())


def test_fusion_and_the_command_line_load_no_scipy():
    script = "import sys, kcf_ros.offline.cli; kcf_ros.MultiTracker(); print(*sys.modules)"
    assert "scipy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
