"""Find what was written down: the search, and the notes that bear on a thread or a project."""
