"""Unfinished code: what this clone has of it, how it goes into the parcel, and what the user's other clones offer."""
