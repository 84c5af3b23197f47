"""Where files live: locks, atomic writes, the journal, the cache and the state ref."""
