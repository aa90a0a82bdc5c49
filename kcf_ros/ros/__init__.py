"""The ROS 2 side: messages to arrays and back, parameters, the node and the demo."""
