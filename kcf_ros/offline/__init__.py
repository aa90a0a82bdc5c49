"""The `kcf` command: tracking and benchmarks on footage, without ROS."""
