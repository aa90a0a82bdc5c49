"""The settings of one tracker, grouped by stage. The defaults are the preset `kcf`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from kcf_ros.core.settings.fields import Group, SettingError, setting

MAX_TEMPLATE_SIDE = 512


@dataclass(frozen=True)
class WindowConfig(Group):
    extent: float = setting(
        2.2, "Side of the search window over the target's side (not a padding).", (1, 8)
    )
    elongation: float = setting(
        0.65, "Shape of the window: 0 is square, 1 has the target's proportions.", (0, 1)
    )
    cells: int = setting(17, "Side of the template in cells. More is finer and slower.", (9, 128))
    cell_size: int = setting(4, "Side of a cell in template pixels.", (1, 8))
    interval: int = setting(
        13,
        "Search the window at least on every n-th frame at 30 fps. In between, follow the "
        "target's pixels for as long as they look the same.",
        (1, 30),
    )
    momentum: float = setting(
        0.7, "Share of the target's recent velocity by which the window runs ahead.", (0, 1)
    )
    centre_bias: float = setting(
        0.45, "How much a peak at the window's edge is marked down, against jumps.", (0, 1)
    )


@dataclass(frozen=True)
class FeatureConfig(Group):
    gradient: str = setting(
        "fhog",
        "Gradient channels: 27 of fHOG, or 9 of plain HOG.",
        choices=("none", "fhog", "hog9"),
    )
    colour: str = setting(
        "ycrcb",
        "Colour channels. `names` is 11 colour names and grey.",
        choices=("none", "grey", "log_grey", "ycrcb", "names"),
    )
    colour_weight: float = setting(0.9, "Gain of the colour channels.", (0.01, 10))
    compression: int = setting(9, "Channels kept by PCA; 0 keeps all.", (0, 39))
    compression_rate: float = setting(
        0.0, "How fast the PCA follows the target; 0 fixes it on the first frame.", (0, 1)
    )
    rules: int = setting(0, "Fuzzy rules that each get a copy of the channels; 0 is off.", (0, 8))
    enhance: bool = setting(False, "Denoise each patch and lift its contrast, for dark footage.")


@dataclass(frozen=True)
class FilterConfig(Group):
    kind: str = setting(
        "kernel",
        "`linear` is MOSSE's closed form, `kernel` is kernel ridge regression, `constrained` "
        "limits the filter to the target by ADMM, and `none` leaves the work to the colour model.",
        choices=("none", "linear", "kernel", "constrained"),
    )
    learning_rate: float = setting(
        0.016, "Weight of each new sample. More adapts faster and drifts sooner.", (0, 1)
    )
    regularisation: float = setting(0.001, "Ridge penalty of the closed forms.", (1e-8, 100))
    label_sigma: float = setting(0.1, "Width of the wanted peak over the target's side.", (0.01, 1))
    interval: int = setting(1, "Learn on every n-th frame at 30 fps.", (1, 100))
    reuse_sample: bool = setting(
        True, "Learn from the search sample, recentred, and save extracting a second one."
    )
    warps: int = setting(0, "Randomly warped copies of the first sample to learn from.", (0, 32))


@dataclass(frozen=True)
class KernelConfig(Group):
    kind: str = setting(
        "gaussian",
        "Kernel of the `kernel` filter. `sum` mixes the Gaussian and the polynomial one.",
        choices=("gaussian", "linear", "polynomial", "sum"),
    )
    sigma: float = setting(2.0, "Gaussian bandwidth, for samples of unit energy.", (0.1, 20))
    degree: int = setting(3, "Degree of the polynomial kernel.", (1, 12))
    gaussian_share: float = setting(
        0.5, "Weight of the Gaussian in `sum`; 0.5 is the direct sum.", (0, 1)
    )
    average_ratio: bool = setting(
        False, "Average the solution's numerator and denominator apart, as CN does."
    )


@dataclass(frozen=True)
class ConstraintConfig(Group):
    support: str = setting(
        "box",
        "Where the `constrained` filter may be non-zero: in the box, under a smooth penalty, "
        "or on the colour model's segmentation.",
        choices=("box", "smooth", "segmentation"),
    )
    extent: float = setting(1.1, "Size of the support over the target's.", (0.3, 3))
    penalty: float = setting(1.0, "ADMM's first penalty, for samples of unit energy.", (1e-4, 100))
    penalty_growth: float = setting(1.0, "Factor on the penalty after each step.", (0.01, 100))
    iterations: int = setting(2, "ADMM steps for each update.", (1, 20))
    temporal_weight: float = setting(
        4.0, "Pull towards the previous filter, as in STRCF. More adapts more slowly.", (0, 1000)
    )
    channel_weights: bool = setting(False, "Weight each channel by how well it alone locates.")


@dataclass(frozen=True)
class ColourConfig(Group):
    kind: str = setting(
        "histogram",
        "Colour model. `distractor_aware` also learns against look-alikes nearby, and "
        "`regions` only from the box's core and what shares its colours or its motion.",
        choices=("none", "histogram", "distractor_aware", "regions"),
    )
    weight: float = setting(0.4, "Share of the colour score in the response.", (0, 1))
    grey_weight: float = setting(0.4, "The same share on grey video.", (0, 1))
    learning_rate: float = setting(0.025, "Weight of each new histogram.", (0, 1))
    adaptation: float = setting(
        0.75,
        "How much that share grows when the colours set the target apart, and shrinks when not.",
        (0, 3),
    )
    inner: float = setting(0.62, "Part of the box's side that counts as foreground.", (0.2, 1))
    surround: float = setting(2.7, "Side of the background region over the target's.", (1.2, 8))


@dataclass(frozen=True)
class ScaleConfig(Group):
    kind: str = setting(
        "pool",
        "`pool` tries the filter at each scale, `filter` runs a 1-D filter over the pool, and "
        "`mean_shift` fits an ellipse to the target's colours.",
        choices=("none", "pool", "filter", "mean_shift"),
    )
    count: int = setting(
        3,
        "Scales in the pool; odd. They span at most tenfold, and `filter` takes 5 or more.",
        (3, 65),
    )
    step: float = setting(1.04, "Ratio between neighbouring scales.", (1.001, 1.5))
    penalty: float = setting(0.994, "Factor on the pool's peaks for each step of change.", (0.5, 1))
    interval: int = setting(10, "Estimate the size on every n-th frame at 30 fps.", (1, 100))
    reuse_sample: bool = setting(
        True, "Cut the pool from the search sample, not the frame. Too blurry for fine steps."
    )
    aspect: float = setting(
        1.0, "Share of a measured change of aspect ratio that is applied; 0 is off.", (0, 1)
    )
    rotation: float = setting(1.0, "The same for a turn in the image.", (0, 1))
    edges: float = setting(
        1.0, "Factor on the network's correction of the box's edges; 0 is off.", (0, 1)
    )
    learning_rate: float = setting(0.025, "Weight of each new sample in the 1-D filter.", (0, 1))
    cells: int = setting(7, "Side of the 1-D filter's crops, in cells of 4 px.", (3, 16))
    context: float = setting(1.12, "Side of those crops over the target's.", (0.5, 3))
    sigma: float = setting(1.2, "Width of the 1-D filter's wanted peak, in steps.", (0.2, 10))

    @property
    def pool_size(self) -> int:
        most = 2 * int(math.log(10, self.step) / 2) + 1
        return min(max(self.count, 5 if self.kind == "filter" else 3), most)


@dataclass(frozen=True)
class LossConfig(Group):
    enabled: bool = setting(True, "Admit a loss and search. If false, always follow and learn.")
    interval: int = setting(
        10,
        "Compare the box with earlier views on every n-th frame at 30 fps, and less often while "
        "it is calm. More is faster, but corrects the edges and notices a slow occluder later.",
        (1, 60),
    )
    min_confidence: float = setting(
        0.63,
        "A frame is poor below this confidence: learning pauses and the state is UNCERTAIN.",
        (0, 1),
    )
    min_psr: float = setting(0.0, "A frame is poor below this PSR too, whatever else.", (0, 1000))
    uncertain_frames: int = setting(4, "Poor frames at 30 fps before the state is LOST.", (0, 100))
    resume_confidence: float = setting(
        0.72,
        "The confidence that a candidate needs to end a loss. More is safer and recovers less.",
        (0, 1),
    )
    search_cells: int = setting(
        36,
        "Side of the largest tile searched on a lost frame; the target is 8. 0 is off.",
        (0, 128),
    )


@dataclass(frozen=True)
class TrackerConfig(Group):
    """It holds all settings of a `Tracker`. Start from `preset_config(name)` to vary a preset."""

    window: WindowConfig = WindowConfig()
    features: FeatureConfig = FeatureConfig()
    filter: FilterConfig = FilterConfig()
    kernel: KernelConfig = KernelConfig()
    constraint: ConstraintConfig = ConstraintConfig()
    colour: ColourConfig = ColourConfig()
    scale: ScaleConfig = ScaleConfig()
    loss: LossConfig = LossConfig()

    @property
    def segments(self) -> bool:
        """Tell whether the filter is confined to the colour model's foreground."""
        return self.filter.kind == "constrained" and self.constraint.support == "segmentation"

    def __post_init__(self) -> None:
        super().__post_init__()
        window, features = self.window, self.features
        has_filter, has_colour = self.filter.kind != "none", self.colour.kind != "none"
        conflicts = {
            f"window.cells x window.cell_size must be at most {MAX_TEMPLATE_SIDE} px": (
                window.cells * window.cell_size > MAX_TEMPLATE_SIDE
            ),
            "window.cell_size must be at least 2 to hold a histogram of gradients": (
                features.gradient != "none" and window.cell_size < 2
            ),
            "features.gradient and features.colour are both none: the filter would see nothing": (
                has_filter and features.gradient == features.colour == "none"
            ),
            "filter.kind and colour.kind are both none: nothing would locate the target": (
                not has_filter and not has_colour
            ),
            "constraint.support segmentation needs a colour model, but colour.kind is none": (
                self.segments and not has_colour
            ),
            "scale.kind pool compares a filter's peaks, but filter.kind is none": (
                self.scale.kind == "pool" and not has_filter
            ),
            "loss.search_cells must be 0 or at least 24, to hold the target and room around it": (
                0 < self.loss.search_cells < 24
            ),
            "scale.count must be odd, so that the present size is in the pool": (
                self.scale.count % 2 == 0
            ),
        }
        for reason, found in conflicts.items():
            if found:
                raise SettingError(reason)
