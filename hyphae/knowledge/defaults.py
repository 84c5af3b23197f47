"""How much a read returns. Kept apart, so that a front end can name these without loading the actions."""

HITS = 10
LISTED = 50
DEPTH = 2
WALKED = 500
EVENTS = 50
# A larger limit is lowered to this, since SQLite takes no number past 64 bits.
MOST_NODES = 1_000_000
TITLE_WIDTH = 300
