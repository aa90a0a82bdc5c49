"""More crowds from a few: played backwards, cut, with people pasted in, or with one object."""

import dataclasses
from collections.abc import Callable, Iterator
from collections.abc import Sequence as Frames
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros import Box
from kcf_ros.core.imaging.boxes import shared_areas
from kcf_ros.footage.crowd import Crowd
from kcf_ros.footage.staging import Clip, paste

FIELDS = [("frame", int), ("id", int), ("box", float, 4), ("score", float), ("visible", float)]
HIDDEN = 0.3  # visible share up to which no box can be said to be of someone
_NEW_IDS = 10_000  # added to the id of someone who is pasted in
_NOISE = 0.05  # of a made-up detection, in box sides
_LEAST_VISIBLE = 0.45  # share of someone that a detector needs
_CLEAR = 0.9  # visible share from which someone may be cut out


class Scene(NamedTuple):
    """A scene is a crowd whose frames can be read in any order."""

    image: Callable[[int], np.ndarray]
    length: int
    rate: float
    people: np.ndarray
    detections: np.ndarray

    @classmethod
    def of_crowd(cls, crowd: Crowd, images: Frames[np.ndarray]) -> "Scene":
        names = [field[0] for field in FIELDS]
        people, found = (rows[names].astype(FIELDS) for rows in (crowd.people, crowd.detections))
        return cls(images.__getitem__, len(images), crowd.footage.rate, people, found)

    @classmethod
    def of_clip(cls, clip: Clip, random: Random) -> "Scene":
        """Return a crowd of one, whose detector fails now and then, for up to two seconds."""
        rows = [(frame, 1, box, 1, 1) for frame, box in enumerate(clip.labels) if box[2:].min() > 3]
        people = np.array(rows, FIELDS)
        seconds = people["frame"] / clip.rate + random.uniform(0, 3)
        found = _detected(people[seconds % 3 > random.uniform(-1, 2)], random)
        return cls(clip.images.__getitem__, len(clip.images), clip.rate, people, found)

    def reordered(self, numbers: Frames[int]) -> "Scene":
        """Return the scene with these frames, none of them twice, in this order."""
        people, found = (_renumbered(rows, numbers) for rows in (self.people, self.detections))
        return Scene(lambda n: self.image(numbers[n]), len(numbers), self.rate, people, found)


def backwards(crowd: Crowd, images: Frames[np.ndarray]) -> Crowd:
    numbers = range(len(images))[::-1]

    def frames() -> Iterator[np.ndarray]:
        return (images[number] for number in numbers)

    footage = dataclasses.replace(crowd.footage, read=frames, length=len(images))
    return Crowd(footage, *(_renumbered(rows, numbers) for rows in crowd[1:]))


def with_cut(scene: Scene, random: Random) -> Scene:
    """The second part comes first, so everyone is suddenly elsewhere."""
    cut = random.randrange(scene.length // 4, scene.length * 3 // 4)
    return scene.reordered([*range(cut, scene.length), *range(cut)])


def with_strangers(scene: Scene, donor: Scene, random: Random) -> Scene:
    """From some frame on, one of the donor's people stands exactly in someone's place."""
    victim = random.choice(scene.people)
    clear = donor.people[donor.people["visible"] > _CLEAR]
    clear = clear[clear["id"] != victim["id"]] if donor.image == scene.image else clear
    if not len(clear):
        return scene
    stranger, people = random.choice(clear), scene.people.copy()
    is_taken = (people["id"] == victim["id"]) & (people["frame"] >= victim["frame"])
    people["id"][is_taken] += random.randrange(_NEW_IDS, 100 * _NEW_IDS)
    places = {row["frame"]: Box(*row["box"]) for row in people[is_taken] if row["visible"] > HIDDEN}

    def image(number: int) -> np.ndarray:
        if number not in places:
            return scene.image(number)
        source = _recoloured(donor.image(stranger["frame"]), -1)
        return paste(scene.image(number), places[number], source, Box(*stranger["box"]))

    return scene._replace(image=image, people=people)


def with_passers(scene: Scene, random: Random) -> Scene:
    """People from another time walk through again, mirrored and in front."""
    other = with_cut(scene, random)
    ids = sorted({*other.people["id"].tolist()})
    chosen = np.isin(other.people["id"], random.sample(ids, (len(ids) + 2) // 3))
    sources = other.people[chosen & (other.people["visible"] > 0.6)]
    passers = sources.copy()
    passers["id"] += _NEW_IDS
    passers["box"][:, 0] = scene.image(0).shape[1] - sources["box"][:, 0] - sources["box"][:, 2]

    def image(number: int) -> np.ndarray:
        result, now = scene.image(number), sources["frame"] == number
        source = _recoloured(other.image(number), 1) if now.any() else result
        for place, part in zip(passers["box"][now], sources["box"][now], strict=True):
            result = paste(result, Box(*place), source, Box(*part))
        return result

    def shown(rows: np.ndarray) -> np.ndarray:
        covered = np.zeros(len(rows))
        for frame in np.unique(passers["frame"]):
            now, fronts = rows["frame"] == frame, passers["box"][passers["frame"] == frame]
            areas = shared_areas(rows["box"][now, None], fronts).max(axis=1)
            covered[now] = areas / rows["box"][now, 2:].prod(axis=1)
        return 1 - covered

    people = scene.people.copy()
    people["visible"] *= shown(people)
    found = scene.detections[shown(scene.detections) > _LEAST_VISIBLE]
    return scene._replace(
        image=image,
        people=np.concatenate((people, passers)),
        detections=np.concatenate((found, _detected(passers, random))),
    )


def _recoloured(image: np.ndarray, turn: int) -> np.ndarray:
    """Change the hues and brightness, or someone pasted in would be their own look-alike."""
    return cv2.convertScaleAbs(np.roll(image, turn, axis=2), alpha=1 + 0.25 * turn, beta=15)


def _detected(people: np.ndarray, random: Random) -> np.ndarray:
    found = people.copy()
    noise = np.random.default_rng(random.getrandbits(32)).normal(0, _NOISE, (len(found), 4))
    found["box"] += noise * np.tile(found["box"][:, 2:], 2)
    return found


def _renumbered(rows: np.ndarray, numbers: Frames[int]) -> np.ndarray:
    places = {old: new for new, old in enumerate(numbers)}
    rows = rows[np.isin(rows["frame"], [*places])]
    rows["frame"] = [places[frame] for frame in rows["frame"].tolist()]
    return rows
