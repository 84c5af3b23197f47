"""Actions on repos: fruit, sending, sync and patches."""
