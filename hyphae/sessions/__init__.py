"""Agents' sessions: which one is calling, which are live, and their reminders, activity and metrics."""
