"""Who is who: targets and bystanders, from trackers on every frame and a detector that is late.

`multi_tracker` is the entrance, and `history` finds the frame that an answer or a pick names. Each
object has one `track`, with a `trajectory`, a `descriptor` and the detector's `reliability` on it.

The `track_table` takes in an answer: `parts` completes cut boxes, `association` matches them,
`misses` judges the tracks that got none, and `reidentification` joins new tracks to lost ones.
Matching and joining weigh their `evidence` by the fitted `weights`.

`targets` says which tracks are targets, and `picking` which detection a click means. Such a track
owns a `target_tracker`, which starts a new `tracklet` when a detection is far from its box.
"""
