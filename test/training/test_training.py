"""The scripts that make the shipped weights."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from kcf_ros.core.appearance.network import Network
from support import HOME, ROOT, scene, walk

torch = pytest.importorskip("torch", reason="only the training script needs PyTorch")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    for kind in ("face", "cup"):
        (root / kind).mkdir()
        boxes = walk(24, (3, 1), HOME)
        for index, box in enumerate(boxes):
            image = scene(box, kinds=[kind])
            image = image[..., 1] if kind == "cup" else image  # grey footage among colour
            cv2.imwrite(str(root / kind / f"{index}.png"), image)
        np.savetxt(root / kind / "groundtruth.txt", np.add(boxes, (1, 1, 0, 0)), delimiter=",")
    return root


@pytest.fixture(scope="module")
def batch(dataset):
    from pairs import Pairs
    from tiles import read_video

    from kcf_ros.footage.sequence import open_dataset

    return Pairs([*map(read_video, open_dataset(dataset))], 8, seed=0)[0]


def outputs(network, batch):
    keyframes = network.features(batch.keyframes[:1])
    said = network.compare(
        network.features(batch.checks[:1]), network.keys(keyframes), batch.colours[:1]
    )
    descriptors = network.describe(network.features(batch.searches))
    return *said, network.match(descriptors, network.template(keyframes))


def test_the_shipped_form_gives_what_the_trained_one_gives(batch, tmp_path):
    from trainable import Trainable

    torch.manual_seed(0)
    trained = Trainable()
    optimiser = torch.optim.Adam(trained.weights.values(), 0.01)
    for _ in range(8):
        trained.losses(batch)[0].backward()
        optimiser.step()
        optimiser.zero_grad()
    trained.is_learning = False
    trained.save(tmp_path / "weights.npz")
    stored = np.load(tmp_path / "weights.npz")
    shipped = Network({name: stored[name].astype(np.float32) for name in stored})
    expected = outputs(trained, type(batch)(*map(torch.as_tensor, batch)))
    for mine, its in zip(outputs(shipped, batch), expected, strict=True):
        assert mine == pytest.approx(its.detach().numpy(), abs=0.02, rel=0.01)


def test_an_echo_keeps_the_labels_on_the_mirrored_target(batch):
    echo = batch.echoed()
    assert echo.checks[:, :, ::-1].sum(axis=3) == pytest.approx(batch.checks.sum(axis=3), abs=1e-4)
    cells = (np.arange(16) - 7.5) / 8
    for each in (batch, echo):
        is_whole = (each.labels[:, 6] > 0.5) & (each.labels[:, 7] > 0.99)
        columns = each.foreground[is_whole].reshape(-1, 16, 16).sum(axis=1)
        centres = each.labels[is_whole][:, [0, 2]].mean(axis=1)
        assert is_whole.any()
        assert columns @ cells / columns.sum(axis=1) == pytest.approx(centres, abs=0.04)


def test_the_command_repeats_from_its_seed(dataset, tmp_path):
    command = [sys.executable, ROOT / "tools/training/train_network.py", dataset, "--steps", "4"]
    for name in ("a.npz", "b.npz"):
        printed = subprocess.check_output([*command, "--output", name], cwd=tmp_path, text=True)
    first, second = (np.load(tmp_path / name) for name in ("a.npz", "b.npz"))
    assert "step 4 of 4" in printed and len(list(tmp_path.iterdir())) == 2
    assert all((first[name] == second[name]).all() for name in first)
