"""The hand-over as the user meets it: leave, arrive, status, the brief, and what an agent is told at its start."""
