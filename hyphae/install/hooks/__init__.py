"""Put hyphae's git hooks in place, beside everyone else's."""
