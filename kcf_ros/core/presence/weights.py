"""The judge's weights, written by tools/fit_judge.py. Those left out are zero."""

BIAS = -1.573
WEIGHTS = {
    "psr": 0.433,
    "apce": 0.556,
    "contrast": 0.618,
    "best_shape": 1.747,
    "worst_shape": 0.113,
    "best_colours": 0.283,
    "newest_colours": 0.224,
    "shape_not_beside": 4.748,
    "colours_not_beside": 0.021,
    "nearness": 5.319,
    "recency": 0.925,
    "same_size": 1.886,
    "shown": 2.854,
    "youth": 1.889,
    "standing": 7.767,
    "fall_in_peak": 0.329,
    "fall_in_apce": 0.149,
    "fall_in_best_colours": 0.333,
    "fall_in_worst_colours": 0.415,
    "fall_in_newest_colours": 0.613,
    "fall_in_shape_not_beside": 1.63,
    "fall_in_colours_not_beside": 2.251,
    "fall_in_same_texture": 1.478,
    "fall_in_same_variety": 0.33,
}
# What is usual before a track has a history of its own.
FIRST_USUAL = {
    "peak": -0.617,
    "psr": 3.27,
    "apce": 2.782,
    "contrast": -0.632,
    "best_shape": 0.63,
    "worst_shape": 0.465,
    "best_colours": 2.294,
    "worst_colours": 1.836,
    "newest_colours": 2.393,
    "shape_not_beside": -0.303,
    "colours_not_beside": -0.733,
    "same_texture": -0.065,
}
