"""Drift: the lines of a brief that say what has happened in git since the save."""
