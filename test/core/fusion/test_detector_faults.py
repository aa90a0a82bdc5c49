"""A detector's ordinary failings must not make tracking worse. Public calls only."""

import time

import numpy as np
import pytest
from fusion_support import RATE, play

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, Tracker
from support import HOME, scene, walk

PERSON = Box(100, 50, 48, 120)
TORSO = Box(102, 70, 44, 45)


@pytest.mark.parametrize("start", [False, True])
@pytest.mark.parametrize("speed", [0, 3])
def test_a_pick_adopts_the_track_that_is_there(start, speed):
    path = walk(60, (speed, 0), Box(20, 80, 48, 56))
    played = play(map(scene, path), lambda n: [path[n]], {20: path[20]}, detector__start=start)
    assert (played.overlaps(path)[20:] > 0.7).all()
    assert not played.tracker.bystanders, "it has no double"


def test_a_pick_between_answers_leaves_no_double_behind():
    played = play([scene(HOME)] * 7, lambda n: [HOME], {6: HOME}, delay=1, detector__start=False)
    assert played.results[-1] and not played.tracker.bystanders


def test_an_answer_just_before_its_frame_restarts_nothing():
    path = walk(40, (3, 0), Box(20, 80, 48, 56))
    played = play(map(scene, path), lambda n: [path[n]], every=1, delay=0)
    assert [event.kind for event in played.events] == ["started"]
    assert played.results[-1]["1"].velocity == pytest.approx((90, 0), abs=8)


def test_the_velocity_follows_a_sudden_turn():
    path = walk(20, (6, 0), Box(20, 80, 48, 56))
    path += walk(6, (-6, 0), path[-1])[1:]
    played = play(map(scene, path), lambda n: [path[n]])
    assert played.results[-1]["1"].velocity == pytest.approx((-180, 0), abs=40)


def test_an_answer_that_overtakes_an_older_one_changes_nothing():
    path = walk(30, (4, 0), Box(20, 80, 48, 56))
    places = []
    for order in ([20, 24, 28], [20, 28, 24]):
        tracker = play(map(scene, path), lambda n: [], every=99, detector__start=False).tracker
        for seen in order:
            tracker.detect([Detection(path[seen])], 1 + seen / RATE)
        places += tracker.bystanders
    assert places[0] == pytest.approx(places[1]) and places[0].iou(path[-1]) > 0.9


def test_one_weak_detection_does_not_disable_a_pick():
    played = play([scene(HOME)] * 130, lambda n: [Detection(HOME, 0.31)] * (n == 9), {0: HOME})
    assert (played.overlaps([HOME] * 130) > 0.8).all()


@pytest.mark.parametrize("burst", [15, 45])
def test_a_pick_is_held_by_a_detector_that_sees_it_in_bursts(burst):
    played = play([scene(HOME)] * 4 * burst, lambda n: [HOME] * (n // burst % 2 == 0), {0: HOME})
    assert all(played.results)


def test_a_reliable_detector_that_no_longer_sees_a_pick_is_believed_in_the_end():
    played = play([scene(HOME)] * 150, lambda n: [HOME] * (n < 30), {0: HOME})
    assert all(played.results[:100]) and not any(played.results[135:])


def test_a_gap_that_the_detector_has_had_before_is_no_surprise():
    played = play([scene(HOME)] * 120, lambda n: [HOME] * (n // 30 % 2 == 0))
    assert not played.results[58], "nothing excused the first gap"
    assert all(played.results[70:]) and played.ids == {"1"}


def test_the_search_finds_a_pick_that_its_unreliable_detector_overlooks():
    images = [scene() if 95 <= n < 110 else scene(HOME) for n in range(125)]
    played = play(images, lambda n: [HOME] * (n < 30 or 60 <= n < 90), {0: HOME})
    assert not played.results[108] and played.results[-1]["1"].box.iou(HOME) > 0.7


@pytest.mark.parametrize("picked_at", [0, 20])
def test_a_part_stays_the_part_and_the_whole_confirms_it(picked_at):
    path, torsos = (walk(80, (1, 0), box) for box in (PERSON, TORSO))
    images = [scene(box) if not 40 <= n < 55 else scene() for n, box in enumerate(path)]
    picks = {picked_at: torsos[picked_at]}
    played = play(images, lambda n: [path[n]] * (not 40 <= n < 55), picks, detector__start=False)
    overlaps = played.overlaps(torsos)
    assert (overlaps[picked_at:40] > 0.7).all() and (overlaps[70:] > 0.7).all()
    assert not played.tracker.bystanders


def test_a_pick_in_front_of_another_object_is_its_own_once_it_is_detected():
    couch, path = Box(60, 50, 130, 120), [HOME] * 20 + walk(50, (3, 0))
    images = [scene(couch, box, kinds=["cup", "face"]) for box in path]
    played = play(images, lambda n: [couch, *[path[n]] * (n > 10)], {0: HOME})
    assert (played.overlaps(path) > 0.7).all()


@pytest.mark.parametrize("is_always", [False, True])
def test_a_face_that_is_missed_once_is_not_behind_the_couch(is_always):
    couch, face = Detection(HOME.resized(3, 2), 0.8, "couch"), Detection(HOME, 0.9, "face")
    played = play(
        [scene(HOME)] * 50, lambda n: [couch] if n == 30 else [face, *[couch] * is_always]
    )
    assert all(played.results[8:]) and played.ids == {"1"}


def test_outside_its_view_a_detector_says_nothing_and_a_cut_box_gives_no_size():
    path, view = walk(55, (2, 0), Box(150, 80, 48, 56)), Box(100, 0, 120, 240)
    path += path[-1:] * 30

    def detect(n):
        shown = path[n].intersection(view)
        return [shown.moved(-view.x, 0)] * (shown.width > 10)

    crop = {"detector__width": 120, "detector__height": 240, "detector__crop": True}
    assert (play(map(scene, path), detect, **crop).overlaps(path)[8:] > 0.75).all()


@pytest.mark.parametrize("is_cut_first", [False, True])
def test_detections_of_the_top_alone_keep_the_id_and_the_whole_box(is_cut_first):
    path = walk(120, (1, 0), PERSON)

    def detect(n):
        return [path[n]._replace(height=54) if n // RATE % 2 != is_cut_first else path[n]]

    played = play(map(scene, path), detect, max_targets=3)
    assert played.ids == {"1"} and (played.overlaps(path)[45:] > 0.75).all()


def test_a_box_that_stays_cut_is_the_new_shape():
    top = PERSON._replace(height=54)
    played = play([scene(PERSON)] * 140, lambda n: [top if n > 15 else PERSON])
    assert played.ids == {"1"} and played.results[-1]["1"].box.iou(top) > 0.75


@pytest.mark.parametrize(("every", "delay"), [(1, 1), (1, 6), (10, 6)])
@pytest.mark.parametrize(("own", "stranger"), [("face", "cup"), ("cup", "cat"), ("cat", "sky")])
def test_place_alone_does_not_beat_a_plain_dissimilarity(own, stranger, every, delay):
    images = [scene(HOME, kinds=[own])] * 30 + [scene(HOME, kinds=[stranger])[::-1, ::-1]] * 40
    after = Box(320 - 148, 240 - 136, 48, 56)
    images[30:] = [np.roll(images[30], (int(HOME.y - after.y), int(HOME.x - after.x)), (0, 1))] * 40
    played = play(images, lambda n: [HOME], {0: HOME}, every=every, delay=delay)
    assert played.results[29] and not any(played.results[50:])


@pytest.mark.parametrize("is_both", [False, True])
def test_a_car_that_is_also_boxed_as_a_truck_has_one_id(is_both):
    car, truck = Detection(HOME, 0.8, "car"), Detection(HOME.resized(1.3, 1.25), 0.7, "truck")

    def detect(n):
        return [car, truck] if is_both else [(car, truck)[n // 6 % 2]]

    assert play([scene(HOME)] * 50, detect, max_targets=5).ids == {"1"}


@pytest.mark.parametrize("count", [10, 30])
def test_boxes_at_random_places_cost_little_more_than_steady_ones(count):
    image = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    image = image.repeat(10, 0).repeat(10, 1)

    def cost(seeds):
        tracker, times = MultiTracker(fusion=FusionConfig().override({"detector.start": False})), []
        for index, seed in enumerate(seeds):
            places = np.random.default_rng(seed).uniform(0, (600, 400), (count, 2))
            found = [Detection((x, y, 30, 60)) for x, y in places]
            tracker.update(image, 1 + index / 10)
            started = time.process_time()
            tracker.detect(found)
            times.append(time.process_time() - started)
        return np.median(times[20:])

    assert cost(range(50)) < 3 * cost([0] * 50)


def test_many_starts_are_spread_over_frames(monkeypatch):
    boxes = [Box(10 + 60 * (n % 5), 30 + 100 * (n // 5), 48, 56) for n in range(10)]
    starts, init = [], Tracker.init
    monkeypatch.setattr(Tracker, "init", lambda *given: starts.append(given[1]) or init(*given))
    played = play([scene(*boxes)] * 20, lambda n: boxes, max_targets=10)
    counts = [len(results) for results in played.results]
    assert max(np.diff(counts)) <= 3 and counts[-1] == len(starts) == 10


def test_a_bystander_is_known_again_after_the_camera_jerks():
    wide = np.random.default_rng(0).integers(0, 255, (24, 50, 3), np.uint8)
    wide = wide.repeat(10, 0).repeat(10, 1)
    lefts, box = [0] * 30 + [70] * 4, Box(200, 80, 30, 50)
    images = [wide[:, left : left + 320] for left in lefts]
    played = play(images, lambda n: [box.moved(-lefts[n], 0)], delay=1, detector__start=False)
    assert len(played.tracker.bystanders) == 1


def test_answers_that_pile_up_before_the_first_frame_count_once():
    tracker = MultiTracker(fusion=FusionConfig(max_targets=2))
    for box in (HOME.moved(90, 0), HOME):
        tracker.detect([Detection(box)])
    assert [target.result.box for target in tracker.update(scene(HOME), 1)] == [HOME]


def test_a_click_follows_the_detections_on_few_frames_however_old_they_are(monkeypatch):
    path = walk(40, (2, 0), Box(20, 80, 48, 56))
    tracker = play(map(scene, path), lambda n: [path[n]], every=99, detector__start=False).tracker
    steps, answer = [], Tracker.answer
    monkeypatch.setattr(Tracker, "answer", lambda *given: steps.append(1) or answer(*given))
    tracker.pick_at(*path[-1].centre, 10)
    assert len(steps) <= 3
    assert [tracker.update(scene(path[-1]), 1 + n / RATE) for n in range(40, 50)][-1][
        0
    ].result.box.iou(path[-1]) > 0.7


def test_a_detector_has_to_earn_the_right_to_stop_a_picks_search():
    def is_found(seen):
        images = [scene(HOME)] * seen + [scene()] * 15 + [scene(HOME)] * 15
        return bool(play(images, lambda n: [HOME] * (n < seen), {0: HOME}).results[-1])

    assert is_found(30) and not is_found(120)


def test_a_box_that_one_answer_shows_is_soon_forgotten():
    played = play([scene(HOME)] * 12, lambda n: [HOME] * (n == 0), detector__start=False)
    assert not played.tracker.bystanders
