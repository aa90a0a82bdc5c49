"""Who is who: targets and bystanders, from trackers on every frame and a detector that is late.

`multi_tracker` is the entrance, and `history` finds the frame that an answer or a pick names. Each
object has one `track`, with a `trajectory`, a `descriptor` and the detector's `reliability` on it.
The `track_table` takes in an answer: `parts` completes cut boxes, `association` matches them, and
`reidentification` joins new tracks to lost ones, both by the fitted `weights`. `targets` says which
tracks are targets. Such a track owns a `target`, whose box `misses` judges when it has no match.
"""
