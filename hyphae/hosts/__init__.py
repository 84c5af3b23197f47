"""Agent hosts: their settings, their hooks' input and replies, and the files of their sessions."""
