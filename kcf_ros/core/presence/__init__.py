"""Is the target there?

`confidence` turns the filter's response and the network's check into a chance. A poor frame opens
a doubt, whose `phases` lead to a recovery or to a loss. Meanwhile `search` proposes where to look.
"""
