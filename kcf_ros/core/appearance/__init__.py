"""What does the target look like, and where are its edges?

A `view` is what the `network` makes of one box's `crop`. `keyframes` keeps earlier views of the
target, and checks a box against them. `memory` does the same with a hand-made `descriptor`, which
is cheap enough to cover the target's surroundings too. For a search, a `tile` scores every place
of a region, and `spots` says which regions have the target's colours. `stripes` tell people apart.
"""
