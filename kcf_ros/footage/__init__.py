"""Frames and labels on disk, shared by the command line and the demo."""
