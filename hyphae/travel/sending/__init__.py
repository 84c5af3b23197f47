"""Hyphae's own send to the remote: the state ref, the copies of capsules on it, and the parcel."""
