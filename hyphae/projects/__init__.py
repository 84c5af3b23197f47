"""Projects: what identifies one on every machine, and the registry of them."""
