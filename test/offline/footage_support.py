"""Video files whose every frame is known."""

from kcf_ros.footage.output import video_file
from support import scene, walk


def write_video(path, count):
    with video_file(path, 30) as record:
        for box in walk(count):
            record(scene(box))
    return path
