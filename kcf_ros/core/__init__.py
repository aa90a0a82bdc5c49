"""Arrays in, results out: no ROS, no files, no drawing.

`tracker` follows one target. It asks `model` where the target is, `appearance` where its edges are
and `presence` whether it is there at all; `motion` and `clock` say where and when to expect it.
`fusion` runs a tracker for each target beside a detector, and `geometry` turns a box into angles
and a position. All of them read pixels through `imaging`, and their values from `settings`.
"""
