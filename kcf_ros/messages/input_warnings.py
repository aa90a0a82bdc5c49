"""What is wrong with a pipeline's inputs at present, in words that name the cure."""

from __future__ import annotations

from collections.abc import Iterator

from kcf_ros.core.fusion.detections import DetectorStatus
from kcf_ros.core.geometry.sensor import Sensor, are_different_frames
from kcf_ros.messages.pipeline import Pipeline

# So many equal frames in a row are a frozen camera. A screen capture may repeat a few.
_STILL_FRAMES = 15
_DETECTOR_START_SECONDS = 3.0  # Discovery and a first inference may take this long.


def input_warnings(pipeline: Pipeline) -> list[str]:
    """Return a warning for each input that has failed.

    An optional input that is absent has none.
    """
    if not (camera := pipeline.sensor):
        return []
    return [
        *_of_frames(pipeline, camera),
        *_of_detector(pipeline, camera),
        *_of_depth(pipeline, camera),
    ]


def _of_frames(pipeline: Pipeline, camera: Sensor) -> Iterator[str]:
    if pipeline.repeats.same_pixels >= _STILL_FRAMES:
        yield "the frames' pixels don't change: unless it is simulated, the camera is frozen"
    if (lens := pipeline.locator.camera) and lens.sensor.differs_from(camera):
        cost = "no angles, bearing or pose: " if lens.sensor.is_foreign_to(camera) else ""
        yield (
            f"{cost}camera_info is of {lens.sensor}, but the frames are of {camera}; "
            "use this camera's calibration"
        )


def _of_detector(pipeline: Pipeline, camera: Sensor) -> Iterator[str]:
    status, is_required = pipeline.tracker.detector_status, pipeline.is_detector_required
    if status is DetectorStatus.SILENT:
        cost = "targets are LOST" if is_required else "nothing corrects the targets"
        yield f"the detector has fallen silent, so {cost}"
    elif status is DetectorStatus.NEVER_HEARD:
        if is_required and pipeline.tracker.history.clock > _DETECTOR_START_SECONDS:
            yield "the detector has never answered, and detector.required is set"
    elif are_different_frames(pipeline.detector_frame_id, camera.frame_id):
        yield (
            f"the detections are of {pipeline.detector_frame_id!r:.80}, but the frames are of "
            f"{camera.frame_id!r:.80}; run the detector on this camera"
        )


def _of_depth(pipeline: Pipeline, camera: Sensor) -> Iterator[str]:
    depth, pairing = pipeline.depth_monitor, pipeline.locator.pairing
    if not depth.sensor:
        return
    if depth.has_stopped:
        yield "no pose: depth has stopped, or repeats one image"
        return
    if depth.sensor.differs_from(camera):
        cost = "no pose" if depth.sensor.is_foreign_to(camera) else "poses may be wrong"
        yield (
            f"{cost}: depth is of {depth.sensor}, but the frames are of {camera}; "
            "use depth that is aligned with them"
        )
    if depth.is_frozen:
        yield "poses may be wrong: the target moves, but the depth images don't change"
    if pairing.is_failing:
        yield (
            f"no pose: no depth image has a stamp within {pairing.tolerance * 1e3:.0f} ms of a "
            "recent frame's; synchronise the two streams, or raise depth_max_age"
        )
    elif depth.is_lossy:
        yield (
            f"only {depth.paired.percent}% of the frames meet their depth image; if images are "
            "lost, give the camera and this node config/fastdds_large_images.xml or lower the "
            "resolution, and if the stamps differ, raise depth_max_age"
        )
