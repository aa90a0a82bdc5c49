"""The judge's weights, written by tools/fit_judge.py. Those left out are zero."""

BIAS = -2.848
WEIGHTS = {
    "psr": 0.484,
    "apce": 0.287,
    "contrast": 0.452,
    "best_shape": 2.246,
    "best_colours": 0.634,
    "newest_colours": 0.507,
    "shape_not_beside": 4.034,
    "colours_not_beside": 0.998,
    "same_variety": 0.149,
    "nearness": 3.041,
    "recency": 0.925,
    "same_size": 2.174,
    "shown": 3.514,
    "youth": 1.133,
    "standing": 6.709,
    "fall_in_apce": 0.838,
    "fall_in_worst_shape": 0.378,
    "fall_in_best_colours": 0.163,
    "fall_in_worst_colours": 0.307,
    "fall_in_newest_colours": 0.037,
    "fall_in_shape_not_beside": 3.599,
    "fall_in_colours_not_beside": 1.144,
    "fall_in_same_texture": 2.153,
    "fall_in_same_variety": 0.137,
}
# What is usual before a track has a history of its own.
FIRST_USUAL = {
    "peak": -0.664,
    "psr": 3.192,
    "apce": 2.746,
    "contrast": -0.644,
    "best_shape": 0.627,
    "worst_shape": 0.439,
    "best_colours": 2.327,
    "worst_colours": 1.817,
    "newest_colours": 2.439,
    "shape_not_beside": -0.304,
    "colours_not_beside": -0.81,
    "same_texture": -0.067,
}
