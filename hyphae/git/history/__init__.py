"""Questions about commits: what they changed, and how branches stand to each other."""
