"""The judge's weights, written by tools/fit_judge.py. Those left out are zero."""

BIAS = -0.958
WEIGHTS = {
    "psr": 0.621,
    "apce": 0.313,
    "contrast": 0.532,
    "best_shape": 1.069,
    "worst_shape": 1.442,
    "best_colours": 0.392,
    "shape_not_beside": 4.22,
    "colours_not_beside": 0.62,
    "same_variety": 0.041,
    "nearness": 4.526,
    "recency": 0.831,
    "same_size": 1.158,
    "shown": 2.241,
    "youth": 1.778,
    "standing": 6.186,
    "fall_in_apce": 0.264,
    "fall_in_best_colours": 0.169,
    "fall_in_worst_colours": 0.806,
    "fall_in_newest_colours": 0.293,
    "fall_in_shape_not_beside": 2.392,
    "fall_in_colours_not_beside": 1.38,
    "fall_in_same_texture": 2.236,
    "fall_in_same_variety": 0.507,
}
# What is usual before a track has a history of its own.
FIRST_USUAL = {
    "peak": -0.671,
    "psr": 3.182,
    "apce": 2.749,
    "contrast": -0.615,
    "best_shape": 0.629,
    "worst_shape": 0.443,
    "best_colours": 2.318,
    "worst_colours": 1.811,
    "newest_colours": 2.424,
    "shape_not_beside": -0.301,
    "colours_not_beside": -0.797,
    "same_texture": -0.066,
}
