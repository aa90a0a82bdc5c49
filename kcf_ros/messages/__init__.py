"""From anything with a ROS message's fields to the core's types, without importing ROS.

`pipeline` is the centre: the node and `kcf replay` hand it each message, and it drives the tracker
and the locator. `images`, `compressed_depth`, `boxes`, `calibration` and `stamps` each read one
kind of message for it. `repeats`, `watchdog`, `hit_rate` and `depth_monitor` watch the streams, and
`input_warnings` and `events` put what happened into words.
"""
