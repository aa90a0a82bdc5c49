import runpy
from collections import defaultdict
from random import Random

import numpy as np
from crowd_variants import FIELDS, Scene, with_passers
from fit_association import Play, fit_rows, write

from kcf_ros import Box
from kcf_ros.core.fusion import weights
from support import scene, walk


def meeting():
    """One overtakes another, and the detector misses one of them for two seconds."""
    paths = walk(40, (3, 0), Box(20, 70, 48, 56)), walk(40, (1, 0), Box(100, 80, 48, 56))
    images = [scene(*boxes, kinds=["face", "face"]) for boxes in zip(*paths, strict=True)]
    rows = [(n, id, box, 1, 1) for id, path in enumerate(paths, 1) for n, box in enumerate(path)]
    people = np.array(rows, FIELDS)
    is_missed = (people["id"] == 1) & (abs(people["frame"] - 20) < 10)
    return Scene(images.__getitem__, len(images), 10, people, people[~is_missed])


def test_a_scene_played_backwards_keeps_its_labels_on_its_frames():
    forwards = meeting()
    backwards = forwards.reordered(range(40)[::-1])
    assert backwards.image(0) is forwards.image(39)
    first, last = (
        each.people[each.people["frame"] == n] for each, n in ((backwards, 0), (forwards, 39))
    )
    assert (first["box"] == last["box"]).all()


def test_a_fit_has_the_shipped_features_and_prefers_the_true_pairs(tmp_path):
    rows, plain = defaultdict(list), meeting()
    for seed in range(6):
        random = Random(seed)
        Play(with_passers(plain, random), rows, None, random).run(has_trackers=False)
    write(fit_rows({"meeting": rows}), tmp_path / "weights.py")
    fit = runpy.run_path(tmp_path / "weights.py")
    assert [*fit["MATCH"]] == [*weights.MATCH] and [*fit["RETURN"]] == [*weights.RETURN]
    is_right = np.concatenate([batch["is_right"] for batch in rows["MATCH"]])
    odds = np.concatenate(
        [
            sum(value * batch[name] for name, value in fit["MATCH"].items())
            for batch in rows["MATCH"]
        ]
    )
    assert odds[is_right].mean() > 0 > odds[~is_right].mean()
