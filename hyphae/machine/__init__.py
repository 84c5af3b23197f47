"""What this machine holds: its repos, the fruit that describes them, and the work that exists only here."""
