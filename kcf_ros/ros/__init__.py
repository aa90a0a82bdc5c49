"""The ROS 2 side: the nodes, and the messages that they send.

`tracker_node` feeds the topics of `inputs` to a `kcf_ros.messages` pipeline, and publishes its
answers through `outputs` and `spatial`. `parameter_server` holds its settings, and `health` and
`event_log` say how it is doing.

The other nodes use only its public topics. `picker` is a window in which to choose the target.
`gimbal_example` and `follower_example` turn its outputs into speeds, and get their watchdog from
`controller`. `demo` starts the tracker beside `demo_camera` or `demo_robot`, which stand in for
hardware. `runner` spins each node until a signal ends it.
"""
