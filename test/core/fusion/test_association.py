import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kcf_ros.core.fusion.association import associate


@given(arrays(float, (3, 4), elements=st.floats(-5, 9)))
def test_the_assignment_is_the_best_of_all_and_changes_nothing(scores):
    scores.flags.writeable = False
    pairs, _ = associate(scores, range(3))
    best = max(
        np.maximum(scores[range(3), columns], 0).sum()
        for columns in itertools.permutations(range(4), 3)
    )
    assert np.isclose(sum(scores[pair] for pair in pairs.items()), best)


def test_a_close_call_is_a_guess_and_a_lone_weak_match_is_not():
    assert associate(np.array([[6.0, 5.5], [5.5, 5.8]]), [0]) == ({0: 0, 1: 1}, {0})
    assert associate(np.array([[6.0, 5.5], [-1.0, 5.8]]), [0]) == ({0: 0, 1: 1}, set())
    assert associate(np.array([[0.4, -3.0]]), [0]) == ({0: 0}, set())
