"""The fields of a capsule."""

TEXT_FIELDS = ("task", "decisions", "open_questions", "next_steps", "relevant_files", "context", "handoff_effort")
