"""The picker in a real window, between a camera and the real tracker."""

import sys

import pytest
from rcl_interfaces.srv import GetParameters
from rig import Rig, header_at
from ros_support import PATIENT, compress, detections, overlap
from screen import PICTURE, virtual_screen
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from kcf_ros import Box, State
from kcf_ros.drawing import DETECTOR_COLOUR, STATE_COLOURS
from kcf_ros.messages.boxes import to_box
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.picker.backlog import Backlog, Received
from support import HOME, scene, walk

PICKER = sys.executable, "-m", "kcf_ros.entry", "picker"
CAMERA = "front/image_raw/compressed"
SIZE, ZOOM = (480, 270), 2  # of the frames, and on the screen
OTHER = Box(300, 100, 60, 70)


class Desk:
    """The user's side: what is on the screen, and the picks that come of it."""

    def __init__(self, rig, screen):
        self.rig, self.screen, self.picks = rig, screen, []
        rig.node.create_subscription(
            Detection2D, "kcf_tracker/init_detection", self.picks.append, 10
        )
        self._shade = 0

    def play(self, image):
        return self.rig.show(compress(image, ".png" if image.size < 1e6 else ".jpg"), topic=CAMERA)

    def put_on_screen(self, image):
        """Return the frame's stamp. It is known on the screen by a shade of its own in a corner."""
        self._shade = (self._shade + 40) % 240
        image = image.copy()
        image[:16, :16] = self._shade
        message = compress(image)
        self.rig.show(message, topic=CAMERA)

        def is_shown():
            if abs(int(self.screen.grab()[2, 2, 1]) - self._shade) < 10:
                return True
            self.rig.publisher(CAMERA, type(message)).publish(message)  # Best effort may lose it.
            self.rig.spin(0.05)

        self.rig.wait(is_shown, "the frame on the screen")
        return self.rig.stamp

    def expect(self, words, image, seen=0):
        """Keep the camera going until the log has these words."""

        def is_logged():
            self.play(image)
            self.rig.spin(0.1)
            return words in self.rig.log[seen:]

        self.rig.wait(is_logged, words)

    def next_pick(self):
        self.rig.wait(lambda: self.picks, "a pick")
        return self.picks.pop()


@pytest.fixture(scope="module")
def shared_desk():
    """The picker is told no topic, and the camera has only a compressed stream."""
    with virtual_screen() as screen, Rig(defaults=PATIENT) as rig:
        rig.spawn([*PICKER, "--ros-args", "-r", f"__ns:={rig.namespace}"], screen.environment)
        settings = {"image_transport": "compressed", "detector.start": False}
        rig.launch(settings, ["-r", "image:=front/image_raw", "-r", "~/detector:=people"]).connect()
        yield Desk(rig, screen)


@pytest.fixture
def desk(shared_desk):
    assert shared_desk.rig.call("~/reset", Trigger).success
    shared_desk.picks.clear()
    yield shared_desk
    assert "Traceback" not in shared_desk.rig.log, shared_desk.rig.log


def test_a_drag_picks_on_the_frame_that_was_on_screen_and_a_key_resets(desk):
    image = scene(HOME, size=SIZE)
    stamp = desk.put_on_screen(image)
    moved = [scene(box, size=SIZE) for box in walk(6, (3, 1))]

    def move_on():
        desk.rig.wait(lambda: desk.screen.find((255, 255, 255)), "the dragged box")
        for later in moved:
            desk.play(later)

    desk.screen.drag(HOME.zoomed(ZOOM, ZOOM), move_on)
    pick = desk.next_pick()
    assert to_box(pick.bbox) == HOME and seconds(pick.header) == pytest.approx(stamp)
    desk.expect(f"Picked as {pick.id}", moved[-1])
    assert overlap(desk.play(moved[-1]), HOME.moved(15, 5)) > 0.7
    drawn = desk.rig.wait(lambda: desk.screen.find(STATE_COLOURS[State.TRACKING]), "the target")
    assert (
        Box(*drawn)
        .resized(1.1, 1.1)
        .contains(HOME.moved(15, 5).zoomed(ZOOM, ZOOM).resized(0.8, 0.8))
    )

    desk.screen.do("key r")
    desk.expect("Reset: all targets dropped", image)
    assert not desk.play(image).detections


def test_a_drag_that_outlasts_the_history_still_lands_on_the_moving_target(desk):
    boxes = walk(30, (4, 1))
    desk.put_on_screen(scene(HOME, size=SIZE))

    def move_on():
        desk.rig.wait(lambda: desk.screen.find((255, 255, 255)), "the dragged box")
        for box in boxes:
            desk.rig.stamp += 0.05  # Together they last 2.5 s.
            desk.play(scene(box, size=SIZE))
            # A reply shows that the picker has had a turn at the frame, however busy the machine.
            desk.rig.call("picker/get_parameters", GetParameters)

    desk.screen.drag(HOME.zoomed(ZOOM, ZOOM), move_on)
    last = scene(boxes[-1], size=SIZE)
    desk.expect(f"Picked as {desk.next_pick().id}", last)
    assert overlap(desk.play(last), boxes[-1]) > 0.6


def test_a_click_picks_the_detection_under_it_and_refusals_say_why(desk):
    image, seen = scene(HOME, OTHER, size=SIZE, kinds=["face", "cat"]), len(desk.rig.log)
    # The detector has pixels of its own, as many do.
    settings = {"detector.required": True, "detector.width": 240, "detector.height": 135}
    assert desk.rig.set(settings).successful

    def is_drawn_in_place():
        desk.play(image)
        desk.rig.tell("people", detections(desk.rig.stamp, OTHER.zoomed(0.5, 0.5)))
        desk.rig.spin(0.05)
        drawn = desk.screen.find(DETECTOR_COLOUR)
        return drawn and drawn[:2] == pytest.approx(OTHER.zoomed(ZOOM, ZOOM)[:2], abs=3)

    desk.rig.wait(is_drawn_in_place, "the detection")
    desk.screen.click(*HOME.zoomed(ZOOM, ZOOM).centre)
    desk.rig.wait(lambda: "Refused: there is no detection" in desk.rig.log[seen:], "a refusal")
    desk.screen.drag(HOME.zoomed(ZOOM, ZOOM))
    assert to_box(desk.next_pick().bbox) == HOME
    reason = f"Refused: box {HOME} needs a detection, as detector.required is set, but nothing"
    desk.rig.wait(lambda: reason in desk.rig.log[seen:], "the tracker's refusal")
    desk.screen.click(*OTHER.zoomed(ZOOM, ZOOM).centre)
    desk.expect(f"Picked as {desk.next_pick().id}", image)
    assert overlap(desk.play(image), OTHER) > 0.8
    assert desk.rig.set({"detector.required": False}).successful


def test_zoomed_in_a_small_target_of_a_large_frame_is_drawn_to_the_pixel(desk):
    small, anchor = Box(1001, 603, 13, 17), (1000, 600)
    desk.put_on_screen(scene(small, size=(1920, 1080)))
    pointer = [each * PICTURE[0] / 1920 for each in anchor]
    desk.screen.move(*pointer)
    desk.screen.do("click --repeat 8 --delay 1 4")  # from half size to eightfold
    desk.screen.drag((pointer[0], pointer[1], -80, -40), button=3)
    desk.screen.drag(
        small.moved(-anchor[0], -anchor[1]).zoomed(8, 8).moved(pointer[0] - 80, pointer[1] - 40)
    )
    assert to_box(desk.next_pick().bbox) == small
    desk.screen.do("key 0")


def test_without_a_display_it_says_so_in_one_line(rig):
    assert rig.spawn(PICKER, {"DISPLAY": ""}).wait(60) == 1
    (line,) = rig.log.splitlines()
    assert line.startswith(("error: the picker needs a display", "error: the picker needs Tk"))


def backlog_of(images, period=0.1, **limits):
    frames = []
    for index, image in enumerate(images):
        frames.append(Received(compress(image), 100 + index * period))
        frames[-1].message.header = header_at(frames[-1].time)
    backlog = Backlog(frames[0], **limits)
    for frame in frames[1:]:
        backlog.add(frame)
    return backlog


def caught_up(backlog):
    job = backlog.catch_up(HOME, 0)
    try:
        while True:
            next(job)
    except StopIteration as end:
        return end.value


def test_a_full_backlog_skips_frames_and_still_carries_the_box():
    boxes = walk(40, (2, 1))
    room = 12 * len(compress(scene(HOME)).data)
    box, header = caught_up(backlog_of(map(scene, boxes), 1 / 30, max_bytes=room))
    assert box.iou(boxes[-1]) > 0.6 and header == header_at(100 + 39 / 30)


@pytest.mark.parametrize(
    ("shown", "options", "cause"),
    [
        ([[HOME]] * 2 + [[]] * 15, {}, "the target was lost"),
        ([[HOME]] * 2, {"period": 3}, "frames went missing"),
        ([[HOME]] * 40, {"max_bytes": 1}, "held for too long"),
    ],
)
def test_a_box_that_can_not_be_carried_to_the_present_is_refused(shown, options, cause):
    with pytest.raises(ValueError, match=cause):
        caught_up(backlog_of([scene(*boxes) for boxes in shown], **options))
