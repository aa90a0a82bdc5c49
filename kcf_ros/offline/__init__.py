"""The `kcf` command: tracking, replays and benchmarks, without ROS.

`cli` parses the arguments and calls `track`, `replay` or `bench`. A replay chooses its inputs with
`topics`, feeds them to the node's own pipeline, and writes a `table` and a `timeline`. A benchmark
plays the `runs` that `protocols` plans, or the scenes of `staged` or `crowd`, to our trackers and
to `peers`. `metrics` scores them, `bootstrap` and `compare` give intervals, and `report` prints.
"""
