"""Drafts from agents' sessions: captured at each turn's end, kept under the git directory, sent in the parcel."""
