# Follow one person, who is picked by hand, with a people detector. tracker.yaml lists every parameter.
/**:
  ros__parameters:
    max_targets: 1
    # Seconds for which a person who is out of sight is waited for. Then pick again.
    lost_timeout: 60.0
    detector:
      # Or the robot would set off after the first stranger whom it sees.
      start: false
      # A pick must be on a detected person, and there is no pose while the detector is silent.
      required: true
      # What a click may pick. "0" is COCO's person, for detectors that send numbers.
      classes: [person, "0"]
