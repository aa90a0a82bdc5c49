"""What is computed from pixels alone, with no memory of a target.

A `frame` is only ever read as small patches around `boxes`. `hog`, `colours` and `colour_names`
describe a patch, `fourier` transforms the description, and `camera_motion` compares two frames.
"""
