"""What can be set.

`fields` gives a dataclass field its description and range, from which the ROS parameters and their
reference page are made. `tracker` and `fusion` declare the settings, and `presets` names sets of
values for the tracker's.
"""
