"""A small world in which a wheeled robot follows a person, free of ROS.

`world` says where everyone is at each time, and moves the base. `camera` renders what the robot's
RGB-D camera and its detector see of that, with the people that `figures` draws. `overhead` draws
the run from above, and `trace` records it. `kcf_ros.ros.demo_robot` puts all this on topics.
"""
