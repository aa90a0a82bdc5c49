"""Train the appearance network from random weights, on folders of labelled footage."""

import argparse
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from kcf_ros.entry import prepare_process

prepare_process()

import numpy as np
import torch
from pairs import Batch, Pairs
from tiles import Video, read_video
from trainable import OUTPUTS, Trainable

from kcf_ros.core.appearance.network import LAYERS, WEIGHTS_FILE
from kcf_ros.footage.crowd import open_crowds
from kcf_ros.footage.sequence import open_dataset
from kcf_ros.offline.workers import parallel_map

BATCH = 32  # keyframes
_RATE, _WEIGHT_DECAY = 0.003, 0.05
_TEST_BATCHES = 40
_USES = 3  # of each batch, since making one takes as long as learning it
_ECHO_DELAY = 30  # new batches between two uses
_REPORTS = 20  # in a run, each with a checkpoint
_WARM_UP, _COOL_DOWN = 0.02, 0.6  # shares of a run in which the learning rate rises, and falls


def train(
    videos: list[Video], held_out: list[Video], steps: int, seed: int, checkpoint: Path
) -> Trainable:
    """It goes on from the checkpoint, if there is one."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    network, done = Trainable(), 0
    weights = network.weights
    matrices = [weights[name] for name in LAYERS if name not in OUTPUTS]
    others = [value for name, value in weights.items() if name not in LAYERS or name in OUTPUTS]
    optimisers = [
        torch.optim.Muon(matrices, _RATE, _WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, _RATE, (0.9, 0.98), weight_decay=0),
    ]
    if checkpoint.exists():
        done, stored, network.moments, states = torch.load(checkpoint)
        for name, value in stored.items():
            weights[name].data.copy_(value)
        for optimiser, state in zip(optimisers, states, strict=True):
            optimiser.load_state_dict(state)
    # Without the instructions for it, half precision is many times slower than full.
    is_half = torch.cpu._is_avx512_bf16_supported()
    tests = [
        Pairs(held_out, BATCH, 0, made_up=0)[number]
        for number in range(_TEST_BATCHES * bool(held_out))
    ]
    pairs = Pairs(videos, BATCH, seed)
    batches = torch.utils.data.DataLoader(
        pairs, None, sampler=range(done, steps, _USES), num_workers=1
    )
    started, reports = time.monotonic(), []
    for step, batch in zip(range(done + 1, steps + 1), _with_echoes(batches), strict=False):
        loss, report = network.losses(batch, is_half)
        reports.append(report)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 5.0)
        for optimiser in optimisers:
            share = min(step / steps / _WARM_UP, 1, (1 - step / steps) / _COOL_DOWN)
            optimiser.param_groups[0]["lr"] = _RATE * share
            optimiser.step()
            optimiser.zero_grad()
        if step * _REPORTS // steps > (step - 1) * _REPORTS // steps:
            minutes = (time.monotonic() - started) / 60
            print(f"step {step} of {steps}, {minutes:.1f} min: {_summary(reports)}", flush=True)
            if tests:
                network.is_learning = False
                with torch.no_grad():
                    scores = [network.losses(each, is_half)[1] for each in tests]
                print(f"  held out: {_summary(scores)}", flush=True)
            network.is_learning = True
            torch.save(
                (step, weights, network.moments, [each.state_dict() for each in optimisers]),
                checkpoint,
            )
            reports.clear()
    return network


def _with_echoes(batches: Iterable[Batch]) -> Iterator[Batch]:
    queues = [deque(maxlen=2 * _ECHO_DELAY) for _ in range(_USES - 1)]
    for batch in batches:
        yield batch
        for queue in queues:
            queue.append(batch)
            yield (batch := queue[len(queue) // 2].echoed())


def _summary(reports: list[dict[str, float]]) -> str:
    return ", ".join(
        f"{name} {np.mean([each[name] for each in reports]):.4f}" for name in reports[0]
    )


def read_videos(folders: list[Path]) -> list[Video]:
    sources = []
    for folder in folders:
        is_crowds = any(folder.glob("gt")) or any(folder.glob("*/gt"))
        sources += open_crowds(folder) if is_crowds else open_dataset(folder)
    if not sources:
        return []
    print(f"reading {len(sources)} videos", flush=True)
    with parallel_map(read_video, sources) as videos:
        return [video for video in videos if video.targets]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, help="labelled sequences, or MOTChallenge's layout")
    add("--held-out", nargs="+", type=Path, default=[], help="footage that is only scored")
    add("--output", type=Path, default=WEIGHTS_FILE, help="a .npz file; default: the package's")
    add("--checkpoint", type=Path, default=Path("checkpoint.pt"), help="resumed if it exists")
    add("--steps", type=int, default=16000)
    add("--seed", type=int, default=0)
    arguments = parser.parse_args()
    try:
        videos, held_out = map(read_videos, (arguments.datasets, arguments.held_out))
    except ValueError as error:
        parser.error(str(error))
    if len(videos) < 2 or len(held_out) == 1:
        parser.error("a target's strangers come from other videos, so a set needs two or more")
    network = train(videos, held_out, arguments.steps, arguments.seed, arguments.checkpoint)
    network.save(arguments.output)
    arguments.checkpoint.unlink()  # or the next run would resume this finished one
    print(f"wrote {arguments.output}")


if __name__ == "__main__":
    main()
