"""What each agent host needs, one file per host."""
