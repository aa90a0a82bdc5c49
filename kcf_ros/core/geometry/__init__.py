"""From a box in the image to a direction and a distance.

`locator` joins the pieces. `pairing` matches a frame with its depth image, `camera` turns the box's
centre into a ray, and `depth` finds the surface in the box. `range_gate` refuses a distance that
the target can't have reached, and `sensor` a calibration or depth of another camera; `no_pose`
names each cause. `following` chooses the target to steer by, and `aim` gives its pan and tilt.
"""
