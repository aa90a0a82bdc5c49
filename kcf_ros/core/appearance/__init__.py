"""What does the target look like, and where are its edges?

A `view` is what the `network` makes of one box's `crop`. `keyframes` keeps earlier views of the
target, and checks a box against them. For a search, a `tile` scores every place of a region, and
`spots` says which regions have the target's colours. `stripes` tell people apart by their colours.
"""
