"""Reading, writing and merging records. No I/O."""
