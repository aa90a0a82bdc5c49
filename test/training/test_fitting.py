import numpy as np
import pytest
from fit_confidence import ROW, regress

from kcf_ros.core.presence.confidence import FEATURES


def test_the_regression_finds_known_weights_and_no_negative_one():
    random, rows = np.random.default_rng(0), np.zeros(20000, ROW)
    rows["features"], rows["seconds"] = random.normal(size=(len(rows), len(FEATURES))), 1
    rows["features"][:, -1] = 1
    odds = rows["features"][:, :2] @ (1.5, -0.3) + 0.5
    rows["is_right"] = random.logistic(size=len(rows)) < odds
    assert regress(rows) == pytest.approx([1.5, *[0] * (len(FEATURES) - 2), 0.5], abs=0.12)
