"""The `kcf` command: tracking, replays and benchmarks, without ROS.

`cli` reads the `arguments` and calls `track`, `replay` or `bench_command`. A replay chooses its
inputs with `topics`, lets `player` feed them to the node's own pipeline, and writes a `table` and a
`timeline`. `bench` plays the `runs` that `protocols` plans, or the scenes of `staged` or `crowd`,
to our trackers and to `peers`. `metrics` scores them, `bootstrap` and `compare` give intervals, and
`report` prints.
"""
