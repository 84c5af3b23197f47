"""Read the Markdown that people and agents keep their hand-offs and notes in."""
