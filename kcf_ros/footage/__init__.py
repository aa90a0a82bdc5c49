"""Frames, labels and bags on disk, shared by the command line and the demo.

`sequence` opens footage of one target: `images` or `video` gives the frames, `layouts` finds a
dataset's files, and `labels` reads them. `crowd` does the same for MOTChallenge. `scene` and
`staging` make footage up. `bag` gives a recording's messages, through `storage` or, after a crash,
`cut_mcap`. `output` writes files whole, and replaces only those that `kinds` recognises.
"""
