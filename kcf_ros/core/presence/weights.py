"""The judge's weights, written by tools/fit_judge.py. Those left out are zero."""

BIAS = -3.039
WEIGHTS = {
    "psr": 0.453,
    "apce": 0.796,
    "contrast": 0.466,
    "best_shape": 2.068,
    "worst_shape": 0.787,
    "best_colours": 0.37,
    "shape_not_beside": 3.892,
    "colours_not_beside": 0.668,
    "same_texture": 0.165,
    "nearness": 4.331,
    "recency": 0.66,
    "same_size": 1.417,
    "shown": 3.349,
    "youth": 1.415,
    "standing": 5.636,
    "fall_in_peak": 0.416,
    "fall_in_apce": 0.088,
    "fall_in_best_colours": 0.193,
    "fall_in_worst_colours": 0.429,
    "fall_in_newest_colours": 0.514,
    "fall_in_shape_not_beside": 2.301,
    "fall_in_colours_not_beside": 1.556,
    "fall_in_same_texture": 1.364,
}
# What is usual before a track has a history of its own.
FIRST_USUAL = {
    "peak": -0.545,
    "psr": 3.092,
    "apce": 2.838,
    "contrast": -0.574,
    "best_shape": 0.608,
    "worst_shape": 0.432,
    "best_colours": 2.228,
    "worst_colours": 1.735,
    "newest_colours": 2.33,
    "shape_not_beside": -0.303,
    "colours_not_beside": -0.786,
    "same_texture": -0.068,
}
