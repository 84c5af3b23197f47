"""import: bring in the hand-offs, notes and memory files that people already keep."""
