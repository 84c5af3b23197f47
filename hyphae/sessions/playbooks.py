"""What to do at each point of a session, before the state of the work is taken into account."""

from typing import NamedTuple

LOW, MEDIUM, HIGH = RISKS = ("low", "medium", "high")


class Plan(NamedTuple):
    risk: str  # when all is quiet
    steps: list[str]
    tools: list[str]  # the MCP tools that the steps use


PLAYBOOKS = {
    "session_start": Plan(
        LOW,
        [
            "See what is open (hyphae_primordia), and resume the thread that the user means (hyphae_germinate).",
            "Read what is known about this project (intelligence_get_context).",
            "Check that saved notes still hold before acting on them.",
        ],
        ["hyphae_primordia", "hyphae_germinate", "intelligence_get_context", "session_list"],
    ),
    "file_write": Plan(
        LOW,
        [
            "Search for facts and patterns about the files that will change (intelligence_search).",
            "Read each file just before editing it, and leave changes that are not yours as they are.",
            "Save each decision with its reason (hyphae_sporulate).",
        ],
        ["intelligence_search", "session_list", "hyphae_sporulate"],
    ),
    "test_run": Plan(
        LOW,
        [
            "Search for how this project's tests are run, and for known flaky ones (intelligence_search).",
            "Run the tests nearest to the change first, then all.",
            "Store the cause of a failure that took time to find (intelligence_upsert).",
        ],
        ["intelligence_search", "intelligence_upsert"],
    ),
    "close_session": Plan(
        LOW,
        [
            "Store what should outlive this thread as facts or patterns (intelligence_upsert).",
            "Save open work with its next steps (hyphae_sporulate); close finished work (hyphae_senescence).",
            "Leave a reminder for what must be checked later (scheduled_prompts).",
            "Take a snapshot (hyphae_fruit), and tell the user that it travels with their next git push.",
            "If they are changing machines, send it all now (hyphae_leave).",
        ],
        [
            "intelligence_upsert",
            "hyphae_sporulate",
            "hyphae_senescence",
            "scheduled_prompts",
            "hyphae_fruit",
            "hyphae_leave",
        ],
    ),
    "multi_agent": Plan(
        MEDIUM,
        [
            "See who else is at work, where and on which thread (session_list).",
            "Take a thread of your own (hyphae_sporulate), and a work tree of your own (git worktree add).",
            "Commit only your own paths. Never stash, reset or switch branches in a shared work tree.",
            "Share what you learn at once (intelligence_upsert): other work trees read it without a push.",
        ],
        ["session_list", "hyphae_primordia", "hyphae_sporulate", "intelligence_upsert"],
    ),
}
SCOPES = tuple(PLAYBOOKS)
