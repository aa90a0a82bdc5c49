"""Every number in `fusion` that was set by hand. A score is the logarithm of odds."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    # The score of a detection for a track, against its being something new
    weight: float = 5.0  # for an IoU of 1, and for each unit of likeness above the bar
    bar: float = 0.6  # the likeness that says nothing either way
    top: float = 2.1  # the likeness beyond which more says nothing more
    rival: float = 0.4  # share of the bystanders' likeness by which that bar rises
    far: float = 6.0  # against, for each unit of the logarithm of 1 + distance over reach
    stale: float = 0.4  # against, for each unit of the logarithm of 1 + seconds unseen
    proof: float = 1.5  # the score from which a lost target comes back
    margin: float = 2.2  # a score that settles a question; another class or size costs as much
    # Tracks
    slack: float = 0.26  # share of a box that may differ or be covered; twice it needs a restart
    habit: float = 0.3  # seconds over which a velocity is averaged, and between two views
    grace: float = 0.5  # seconds for which a target may go undetected, covered or doubled
    memory: float = 15.0  # seconds for which an unseen bystander is remembered
    silence: float = 2.0  # seconds after which a detector is dead, and a velocity half as telling
    # Corrections
    gain: float = 0.66  # share of a disagreement in size that is believed
    ease: float = 0.05  # seconds over which a correction reaches the output


RULES = Rules()
