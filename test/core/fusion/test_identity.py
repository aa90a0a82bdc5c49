"""Who is who. Each test needs one mechanism, and goes through MultiTracker's public calls.

Where a rule acts on the odds or on a tracker's mistake, the test sets these, so a refit moves none.
"""

import dataclasses

import pytest
from fusion_support import RATE, play

from kcf_ros import Box, State, Tracker
from kcf_ros.core.fusion import weights
from kcf_ros.core.fusion.events import Cause
from support import HOME, scene, walk

OTHER = Box(230, 150, 48, 56)
PAIR = scene(HOME, OTHER, kinds=["face", "cup"])
OTHER_ALONE = scene(OTHER, kinds=["cup"])


@pytest.fixture
def set_odds(monkeypatch):
    """Give all possible pairs the same log odds, from now on."""

    def fix(**models):
        for name, odds in models.items():
            model = dict.fromkeys(getattr(weights, name), 0.0)
            monkeypatch.setattr(weights, name, {**model, "bias": odds})

    return fix


@pytest.fixture
def mislead(monkeypatch):
    """Make every tracker sure of a box, for some frames."""

    def start(number, box, count=999):
        answer = Tracker.answer

        def misled(tracker, frame, tick):
            result = answer(tracker, frame, tick)
            is_due = 0 < tick.now * RATE - number - 0.5 < count
            sure = dataclasses.replace(result, box=box, state=State.TRACKING, confidence=1.0)
            return sure if is_due else result

        monkeypatch.setattr(Tracker, "answer", misled)

    return start


def losses(played):
    return [event.cause for event in played.events if event.kind == "lost"]


def test_a_box_that_slides_onto_a_bystander_is_lost_at_the_first_answer(mislead):
    mislead(30, OTHER)
    played = play([PAIR] * 30 + [OTHER_ALONE] * 8, lambda n: [HOME] * (n < 30) + [OTHER], {0: HOME})
    assert losses(played) == [Cause.MISTAKEN.value] and not played.results[36]


def test_where_a_mistaken_tracker_went_is_not_where_the_target_is_expected(mislead, set_odds):
    mislead(30, OTHER)
    played = play([PAIR] * 30 + [OTHER_ALONE] * 8, lambda n: [HOME] * (n < 30) + [OTHER], {0: HOME})
    played.tracker.pick(OTHER)
    assert [box.iou(HOME) > 0.7 for box in played.tracker.bystanders] == [True]


def test_a_box_on_a_newcomer_in_front_is_lost_at_the_first_answer(mislead):
    mislead(30, HOME)
    front = HOME.resized(1.8, 1.8)
    images = [scene(HOME)] * 30 + [scene(front, kinds=["cup"])] * 8
    played = play(images, lambda n: [HOME if n < 30 else front], {0: HOME})
    assert losses(played) == [Cause.HIDDEN.value] and not played.results[36]


def test_a_box_that_stays_on_the_border_is_lost_at_the_first_answer(mislead):
    mislead(30, HOME._replace(x=-10))
    played = play([scene(HOME)] * 30 + [scene()] * 8, lambda n: [HOME] * (n < 30))
    assert losses(played) == [Cause.HIDDEN.value] and not played.results[36]


def test_among_others_a_lost_pick_waits_for_the_detector():
    images = [PAIR] * 20 + [OTHER_ALONE] * 15 + [PAIR] * 20
    among = play(images, lambda n: [HOME] * (n < 20) + [OTHER], {0: HOME})
    alone = play(images, lambda n: [HOME] * (n < 20), {0: HOME})
    assert alone.results[-1] and not among.results[-1]


def test_a_shadow_does_not_part_a_target_from_its_detection(mislead, set_odds):
    mislead(30, HOME)
    set_odds(MATCH=3, RETURN=-9)
    shaded = scene(HOME)
    shaded[70:146, 90:158] //= 4
    played = play([scene(HOME)] * 30 + [shaded] * 20, lambda n: [HOME])
    assert played.ids == {"1"} and not losses(played)


@pytest.mark.parametrize("every", [1, 3, 10])
def test_a_pick_comes_back_after_the_same_time_at_any_rate_and_not_on_one_answer(every, set_odds):
    set_odds(MATCH=3, RETURN=9)
    images = [PAIR] * 30 + [OTHER_ALONE] * 70 + [PAIR] * 20
    played = play(
        images, lambda n: [HOME] * (not 30 <= n < 100) + [OTHER], {0: HOME}, every=every, delay=1
    )
    assert not any(played.results[45:108]) and all(played.results[112:])


@pytest.mark.parametrize(("picks", "ids"), [({}, {"1"}), ({0: HOME}, set())])
def test_a_pick_needs_more_proof_to_come_back_than_another_target(picks, ids, set_odds):
    set_odds(RETURN=0.3)
    boxes = [[HOME]] * 120 + [[]] * 15 + [[OTHER]] * 20
    images = [scene(*each) for each in boxes]
    assert {*play(images, boxes.__getitem__, picks).results[-1]} == ids


def test_one_of_two_lost_look_alikes_is_not_guessed_at(set_odds):
    set_odds(RETURN=3)
    boxes = [[HOME, OTHER]] * 20 + [[]] * 60 + [[Box(165, 115, 48, 56)]] * 20
    played = play([scene(*each) for each in boxes], boxes.__getitem__, max_targets=3)
    assert [*played.results[-1]] == ["3"]


def test_two_that_were_detected_apart_are_never_one(set_odds):
    set_odds(RETURN=9)
    boxes = [[HOME]] * 20 + [[HOME, OTHER]] * 3 + [[OTHER]] * 30
    played = play([scene(*each) for each in boxes], boxes.__getitem__, {0: HOME})
    assert not any(played.results[35:])


def doubting(set_odds, first, last=999, **odds):
    """Return a detector of the target at home, whose answers for these frames get these odds."""

    def detect(number):
        set_odds(**(odds if first <= number < last else {"MATCH": 5}))
        return [HOME]

    return detect


def test_a_contested_pick_is_uncertain(set_odds):
    played = play([scene(HOME)] * 55, doubting(set_odds, 30, MATCH=0.5, RETURN=-9), {0: HOME})
    assert played.results[37]["1"].state is State.UNCERTAIN
    assert played.results[37]["1"].reason == Cause.CONTESTED.value


def test_a_pick_that_its_tracker_holds_needs_no_more_proof_to_end_a_contest(set_odds):
    played = play([scene(HOME)] * 45, doubting(set_odds, 30, MATCH=0.5, RETURN=0.3), {0: HOME})
    assert {results["1"].state for results in played.results} == {State.TRACKING}


def test_a_detection_that_may_be_a_targets_starts_no_other(set_odds):
    detect = doubting(set_odds, 30, 33, MATCH=-0.5, RETURN=-9)
    assert play([scene(HOME)] * 39, detect, max_targets=2).ids == {"1"}


def test_a_second_box_on_a_target_may_take_over_from_the_first(set_odds):
    set_odds(RETURN=3)
    wide = HOME.resized(1.5, 1)
    played = play([scene(HOME)] * 70, lambda n: [HOME] * (n < 39) + [wide] * (n >= 30), {0: HOME})
    assert all(played.results) and not played.tracker.bystanders


def test_a_target_that_was_lost_among_others_keeps_its_place_for_a_while():
    images = [PAIR] * 20 + [OTHER_ALONE] * 65
    played = play(images, lambda n: [HOME] * (n < 20) + [OTHER])
    assert not any(played.results[30:60]) and [*played.results[-1]] == ["2"]


def test_a_dropped_target_that_is_started_again_has_its_old_id():
    played = play(
        [scene(HOME)] * 70, lambda n: [HOME] * (not 20 <= n < 51), detector__confirm_timeout=0.6
    )
    assert "dropped" in [event.kind for event in played.events]
    assert played.results[-1] and played.ids == {"1"}


def test_the_filter_leads_the_search_with_a_gate_that_grows(monkeypatch):
    path, priors = walk(50, (3, 0), Box(20, 80, 48, 56)), []
    monkeypatch.setattr(Tracker, "expect", lambda _, *prior: priors.append(prior))
    images = [scene(box) if n < 25 else scene() for n, box in enumerate(path)]
    play(images, lambda n: [path[n]] * (n < 25), {0: path[0]})
    boxes, gates = zip(*priors, strict=True)
    assert boxes[-1].iou(path[-1]) > 0.5 and gates[-1] > 1.5 * gates[0]


def test_a_contest_that_lasts_is_a_loss(set_odds):
    played = play([scene(HOME)] * 55, doubting(set_odds, 30, MATCH=-0.5, RETURN=-9), {0: HOME})
    assert losses(played) == [Cause.CONTESTED.value] and not played.results[-1]


def test_a_tracker_that_has_yet_to_notice_a_stranger_does_not_confirm_one(mislead, set_odds):
    mislead(30, HOME, count=3)
    set_odds(MATCH=3, RETURN=-9)
    images = [scene(HOME)] * 30 + [scene(HOME, kinds=["cup"])] * 20
    assert not play(images, lambda n: [HOME], {0: HOME}, every=1, delay=1).results[-1]


def test_a_track_that_has_long_been_its_own_is_no_longer_taken_for_a_lost_one(set_odds):
    boxes = [[HOME]] * 120 + [[]] * 60 + [[OTHER]] * 150

    def detect(number):
        set_odds(RETURN=9 if number > 310 else -9)
        return boxes[number]

    assert not play([scene(*each) for each in boxes], detect, {0: HOME}).results[-1]


def test_a_pick_does_not_take_a_detection_that_is_more_like_someone_who_was_lost(mislead, set_odds):
    def darkened(image, box):
        image[box.y : box.y + box.height, box.x : box.x + box.width] //= 2
        return image

    mislead(90, HOME)
    set_odds(MATCH=3)
    weights.MATCH["similarity_under_tracks"] = 3.0
    boxes = [[HOME, OTHER]] * 20 + [[HOME]] * 90
    images = [darkened(scene(HOME, OTHER), OTHER)] * 20 + [scene(HOME)] * 70
    images += [darkened(scene(HOME), HOME)] * 20
    played = play(images, boxes.__getitem__, {0: HOME})
    assert played.results[89] and not played.results[-1]


def test_trackers_that_skip_frames_to_catch_up_are_not_restarted_on_those():
    boxes = [Box(10 + 60 * (n % 5), 30 + 100 * (n // 5), 48, 56) for n in range(10)]
    played = play([scene(*boxes)] * 40, lambda n: boxes, every=1, max_targets=10)
    assert [event.kind for event in played.events] == ["started"] * 10


def test_a_pick_of_a_lost_target_keeps_the_picks_id(set_odds):
    set_odds(RETURN=9)
    boxes = [[HOME]] * 20 + [[]] * 20 + [[OTHER]] * 20
    played = play([scene(*each) for each in boxes], boxes.__getitem__, {41: OTHER}, max_targets=2)
    assert [each.id for each in played.tracker.update(scene(OTHER), 3)] == ["2"]


@pytest.mark.parametrize("model", ["MATCH", "RETURN"])
def test_something_else_that_turns_up_elsewhere_does_not_get_a_lost_targets_id(model, set_odds):
    set_odds(**{"MATCH": -9, "RETURN": -9, model: 3})
    images = [scene(HOME)] * 10 + [scene()] * 10 + [scene(OTHER, kinds=["cat"])] * 15
    played = play(images, lambda n: [HOME if n < 20 else OTHER], every=20, delay=1)
    assert [*played.results[-1]] == ["2"]
