"""The steps of `arrive`: choose the work, fetch it, plan the move, and make it so that it can be undone."""
