"""From a box in the image to a direction and a distance."""
