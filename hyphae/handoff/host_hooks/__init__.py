"""What an agent host's hooks do: at a session's start, after each turn, and when it stops."""
