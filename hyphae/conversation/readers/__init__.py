"""One reader for each agent host, from its transcript and its hooks to events."""
