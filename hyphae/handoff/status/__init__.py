"""status: what is waiting, and what would stay behind."""
