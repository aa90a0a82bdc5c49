"""What can be set: fields, the tracker's and fusion's settings, and presets."""
