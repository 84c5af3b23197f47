"""What this machine holds: its repos, the fruit that describes them, and its uncommitted work."""
