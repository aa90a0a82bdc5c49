"""Arrays in, results out: no ROS, no files, no drawing."""
