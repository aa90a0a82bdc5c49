"""Is the target there?

The `assessor` gathers the evidence on a box, and `confidence` turns it into a chance by the fitted
`weights`. A poor frame opens a doubt, whose `phases` lead to a recovery or to a loss. Meanwhile
`search` proposes where to look.
"""
