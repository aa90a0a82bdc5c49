"""The picker: a window on the live camera, in which the tracker's target is chosen.

It uses only the tracker's public topics and services, so it may run on another machine. `node`
joins the window to them. `streams` finds and reads the tracker's camera and detector,
`tracker_view` keeps what the tracker last said, and `backlog` carries a slowly drawn box up to the
present.
"""
