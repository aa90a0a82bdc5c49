"""Playing frames, a late detector and picks into a MultiTracker."""

from typing import NamedTuple

import numpy as np

from kcf_ros import Detection, FusionConfig, MultiTracker, State

RATE = 30


class Played(NamedTuple):
    results: list  # for each frame, the results that aren't LOST, by id
    events: list
    tracker: MultiTracker

    @property
    def ids(self):
        return {id for results in self.results for id in results}

    def overlaps(self, truth):
        """Return each frame's worst IoU, or NaN if it has none."""
        return np.array(
            [
                min((result.box.iou(box) for result in results.values()), default=np.nan)
                for results, box in zip(self.results, truth, strict=True)
            ]
        )


def play(images, detect, picks=(), *, every=3, delay=6, **settings):
    """`detect` gives a frame's boxes or detections. A delay of 0 answers just before the frame."""
    values = {name.replace("__", "."): value for name, value in settings.items()}
    events, results, picks = [], [], dict(picks)
    tracker = MultiTracker(fusion=FusionConfig().override(values), on_event=events.append)
    for index, image in enumerate(images):
        if (seen := index - delay) >= 0 and seen % every == 0:
            found = [each if type(each) is Detection else Detection(each) for each in detect(seen)]
            tracker.detect(found, 1 + seen / RATE)
        if index in picks:
            tracker.pick(picks[index], 1 + index / RATE)
        targets = tracker.update(image, 1 + index / RATE)
        results.append({id: result for id, _, result, _ in targets if result.state != State.LOST})
    return Played(results, events, tracker)
