"""From anything with a ROS message's fields to the core's types. Imports no ROS."""
