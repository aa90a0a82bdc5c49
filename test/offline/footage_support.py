"""Footage whose every frame is known."""

import cv2

from kcf_ros import Box
from kcf_ros.footage.output import video_file
from support import scene, walk


def write_video(path, count):
    with video_file(path, 30) as record:
        for box in walk(count):
            record(scene(box))
    return path


def write_crowd(folder, count=20, is_video=False):
    """Two walkers at 10 frames a second, with a perfect detector, in MOTChallenge's layout."""
    for name in ("gt", "det") if is_video else ("gt", "det", "img1"):
        (folder / name).mkdir(parents=True)
    pairs = list(zip(walk(count), walk(count, (-1, 0), Box(250, 20, 48, 56)), strict=True))
    images = [scene(*pair, kinds=["face", "cat"]) for pair in pairs]
    if is_video:
        with video_file(folder / "video.mp4", 30) as record:
            for image in images:
                record(image)
    else:
        for number, image in enumerate(images, 1):
            cv2.imwrite(str(folder / f"img1/{number:06}.jpg"), image)
    rows = [
        (number, id, ",".join(map(str, box.moved(1, 1))))
        for number, pair in enumerate(pairs, 1)
        for id, box in enumerate(pair, 1)
    ]
    for name, line in (("gt", "{0},{1},{2},1,1,1\n"), ("det", "{0},-1,{2},0.9,-1,-1,-1\n")):
        (folder / name / f"{name}.txt").write_text("".join(line.format(*row) for row in rows))
    (folder / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\n")
    return folder
