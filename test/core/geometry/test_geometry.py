import cv2
import numpy as np
import pytest

from kcf_ros import Box
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.depth import target_depth

MATRIX = np.array([[500.0, 0, 330], [0, 510, 235], [0, 0, 1]])
BOX = Box(100, 60, 60, 120)


@pytest.mark.parametrize("is_fisheye", [False, True])
def test_a_ray_undoes_the_projection(is_fisheye):
    distortion, point = np.array([-0.3, 0.1, 0.002, -0.001]), np.array([0.6, -0.4, 1.0])
    project = cv2.fisheye.projectPoints if is_fisheye else cv2.projectPoints
    x, y = project(point[None, None], np.zeros(3), np.zeros(3), MATRIX, distortion)[0][0, 0]
    camera = Camera(MATRIX, distortion, is_fisheye, Box(200, 20, 440, 400), np.eye(3))
    ray = camera.ray((x + 0.5 - 200) / 2, (y + 0.5 - 20) / 2, Box(0, 0, 220, 200))  # ROI, binned
    assert ray == pytest.approx(point / np.linalg.norm(point), abs=1e-5)


@pytest.mark.parametrize(
    ("distortion", "is_fisheye"),
    [([-0.4, 0, 0, 0], False), ([-0.9, 0.3, 0, 0], False), ([-0.5, 0, 0, 0], True)],
)
def test_no_ray_beyond_the_fold_of_a_lens_model(distortion, is_fisheye):
    bounds = Box(0, 0, 640, 480)
    camera = Camera(MATRIX, np.array(distortion, float), is_fisheye, bounds, np.eye(3))
    assert camera.ray(330.5, 235.5, bounds) == pytest.approx([0, 0, 1])
    assert camera.ray(400, 300, bounds) is not None
    assert camera.ray(5, 5, bounds) is None


def wall(target, columns=slice(100, 160)):
    depth = np.full((240, 320), 5.0, np.float32)
    depth[60:180, columns] = target
    return depth


def test_depth_is_the_targets_and_not_the_backgrounds_or_the_holes():
    assert target_depth(wall(2.0), BOX) == 2
    assert target_depth(wall(2.0, slice(122, 138)), BOX) == 2, "a thin target"
    assert target_depth(wall(5.0), BOX) == 5, "a poster"
    holed = wall(2.0)
    holed[np.random.default_rng(0).random(holed.shape) < 0.6] = np.nan
    assert target_depth(holed, BOX) == 2
    behind_pole = wall(2.0)
    behind_pole[:, 126:134] = 1.0
    assert target_depth(behind_pole, BOX) == 2


def test_a_saturated_depth_is_a_hole():
    assert target_depth(wall(65535).astype(np.uint16), BOX) is None


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_no_valid_depth_on_the_target_gives_none(hole):
    assert target_depth(wall(hole), BOX) is None
    assert target_depth(wall(hole, slice(112, 148)), BOX) is None, "only background is valid"
    assert target_depth(wall(2.0), BOX.moved(900, 0)) is None
