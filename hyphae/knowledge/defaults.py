"""How much a read returns unless told. Kept apart, so that a front end can name these without loading the actions."""

HITS = 10
DEPTH = 2
WALKED = 500
EVENTS = 50
