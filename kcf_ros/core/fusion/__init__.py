"""Who is who: targets and bystanders, from trackers on every frame and a detector that is late.

`multi_tracker` is the public class, and `history` finds the frame that a pick or a detector's
answer names. Each object has one `track`, which holds a `trajectory`, a `descriptor` of its colours
and the detector's `reliability` on it.

`track_table` takes in an answer, once `detections` has filtered it. `parts` completes cut boxes,
`association` scores each pair and `assignment` chooses among them. `misses` handles the tracks that
got no detection, and `reidentification` merges new tracks into lost ones. Association and
re-identification are logistic models: `evidence` has their features, and `weights` the fit.

`targets` says which tracks are targets, and `picking` which detection a click means. Such a track
owns a `target_tracker`, which starts a new `tracklet` when a detection is far from its box.
"""
