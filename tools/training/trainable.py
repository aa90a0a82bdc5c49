"""The network with PyTorch's tensors as its weights, and the losses that train it."""

from pathlib import Path

import numpy as np
import torch
from pairs import CHECKS, Batch, in_view
from torch.nn import functional

from kcf_ros.core.appearance.network import BOX_CELLS, CROP_CELLS, LAYERS, Network

OUTPUTS = "votes", "output"
_EPSILON = 1e-4
_CELLS = (
    torch.cartesian_prod(*[torch.arange(CROP_CELLS)] * 2).flip(1) + 0.5 - CROP_CELLS / 2
) / BOX_CELLS


class Trainable(Network):
    def __init__(self) -> None:
        weights = {"match": torch.tensor([0.6] * 16 + [3.0] * 2 + [-12.0])}
        self.moments = {}  # batch normalisation's running mean and variance
        self.is_learning = True
        for name, (size, _, inputs, outputs, has_relu) in LAYERS.items():
            fan_in = size * size * inputs
            gain = 0.1 if name in OUTPUTS else 1.4
            weights[name] = torch.randn(fan_in, outputs) * gain / fan_in**0.5
            weights[f"{name}_bias"] = torch.zeros(outputs)
            if has_relu:
                weights[f"{name}_gain"] = torch.ones(outputs)
                self.moments[name] = torch.stack((torch.zeros(outputs), torch.ones(outputs)))
        super().__init__({name: value.requires_grad_() for name, value in weights.items()}, torch)

    def layer(self, name: str, values: torch.Tensor) -> torch.Tensor:
        size, stride, inputs, outputs, has_relu = LAYERS[name]
        weight, bias = self.weights[name], self.weights[f"{name}_bias"]
        if not has_relu:
            return functional.linear(values, weight.T, bias)
        if size == 1:
            result = values @ weight
        else:
            kernel = weight.reshape(size, size, inputs, outputs).permute(3, 2, 0, 1)
            result = functional.conv2d(values.permute(0, 3, 1, 2), kernel, None, stride, 1)
            result = result.permute(0, 2, 3, 1)
        gain, moments = self.weights[f"{name}_gain"], self.moments[name].unbind()
        rows = functional.batch_norm(
            result.reshape(-1, outputs), *moments, gain, bias, self.is_learning, 0.02, _EPSILON
        )
        return rows.relu_().reshape(result.shape)

    def exp(self, values: torch.Tensor) -> torch.Tensor:
        return values.exp()

    def save(self, path: Path) -> None:
        """Save the form that ships, with the normalisation folded in and at half precision."""
        weights = {name: value.detach() for name, value in self.weights.items()}
        for name, (mean, variance) in self.moments.items():
            gain = weights.pop(f"{name}_gain") / (variance + _EPSILON).sqrt()
            weights[name] = weights[name] * gain
            weights[f"{name}_bias"] = weights[f"{name}_bias"] - mean * gain
        np.savez(path, **{name: value.half().numpy() for name, value in weights.items()})

    def losses(self, batch: Batch, is_half: bool = False) -> tuple[torch.Tensor, dict[str, float]]:
        """Return what is minimised, and scores for people."""
        batch = Batch(*map(torch.as_tensor, batch))
        with torch.autocast("cpu", torch.bfloat16, is_half):
            features = self.features(torch.cat((batch.keyframes, batch.checks)))
            keyframes, checks = features.split([len(batch.keyframes), len(batch.checks)])
            keys = self.keys(keyframes).repeat_interleave(CHECKS, 0)
            said = self.compare(checks, keys, batch.colours)
            template = self.template(keyframes[: len(batch.searches)])
            scores = self.match(self.describe(self.features(batch.searches)), template)
        said = type(said)(*(part.float() for part in said))
        edges, shears, overlap, visible = batch.labels.split([4, 2, 1, 1], dim=1)
        overlap, visible = overlap[:, 0], visible[:, 0]
        presence = ((overlap - 0.12) / 0.25).clip(0, 1) * in_view(visible)
        is_near = (overlap > 0.15).float()
        measurable = is_near * in_view(visible) * (0.3 + overlap)
        error = (said.edges - edges).abs().mean(dim=1)
        # Most turns are near zero, and a plain L1 loss would hold the output there.
        shear_error = functional.smooth_l1_loss(said.shears, shears, reduction="none", beta=0.15)
        offsets = _CELLS - (edges[:, None, :2] + edges[:, None, 2:]) / 2
        in_box = (
            (offsets - shears[:, None] * offsets.flip(2))
            * 2
            / (1 + edges[:, 2:] - edges[:, :2])[:, None]
        )
        places = batch.places.flatten(1)
        log_chances = functional.pad(scores.float().flatten(1), (0, 1)).log_softmax(dim=1)
        wanted = torch.cat((places, 1 - places.sum(dim=1, keepdim=True)), dim=1)

        def mean(values: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
            return (values * weights).sum() / (weights.sum() + 1e-6)

        def log_loss(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
            return functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")

        # With each loss, its weight.
        terms = {
            "edges": (mean(error, measurable), 22),
            "shears": (mean(shear_error.mean(dim=1), measurable), 9),
            "presence": (log_loss(said.presence, presence).mean(), 2),
            "visibility": (mean(log_loss(said.visibility, visible), is_near), 1),
            # The likelihood of a Laplace distribution.
            "edge error": (
                mean(error.detach() * (-said.edge_error).exp() + said.edge_error, measurable),
                0.2,
            ),
            "foreground": (log_loss(said.foreground, batch.foreground).mean(), 1),
            "places": (mean((said.places - in_box).abs().mean(dim=2), batch.foreground), 2),
            "search": (-(wanted * log_chances).sum(dim=1).mean(), 0.35),
        }
        best = places.gather(1, scores.flatten(1).argmax(dim=1, keepdim=True))[:, 0]
        report = {name: value.item() for name, (value, _) in terms.items()}
        report["found"] = mean((best > 1e-3).float(), (places.sum(dim=1) > 0.9).float()).item()
        return sum(value * weight for value, weight in terms.values()), report
