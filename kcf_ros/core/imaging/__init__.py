"""Boxes, frames and what is computed from pixels alone."""
