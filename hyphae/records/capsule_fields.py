"""The one table of a capsule's fields.

A new row is read, written and merged. A row of prose with a `heading` is also an option of `sporulate`, an argument of
its MCP tool, and a part of the brief.
"""

from __future__ import annotations

# What a value is. Prose may span lines and merges line by line. The other two hold one value, and the newer wins.
PROSE, LABEL, TIME = "prose", "label", "time"
# Who fills a field in. SAVE describes the latest save, THREAD the thread as a whole, and CLOSING how it ended.
USER, SAVE, THREAD, CLOSING = "user", "save", "thread", "closing"


class Field:
    def __init__(
        self,
        name: str,
        kind: str,
        source: str,
        *,
        always: bool = False,
        heading: str = "",
        rank: int = 0,
        option_help: str = "",
        tool_help: str = "",
    ) -> None:
        self.name, self.kind, self.source = name, kind, source
        self.always = always  # written even when empty, since other tools grep for it
        self.heading = heading  # in the brief
        self.rank = rank  # a brief shows the lowest first, and cuts the highest first
        self.option_help, self.tool_help = option_help, tool_help


# In the order of the file.
FIELDS = (
    Field("thread_name", LABEL, THREAD, always=True),
    Field("task", PROSE, USER, always=True, heading="Task", rank=10,
          option_help="What the work is for. A new thread needs one.", tool_help="The goal; a new thread needs it"),
    Field("decisions", PROSE, USER, always=True, heading="Decisions", rank=40,
          option_help="What was decided and why, and what was tried and failed.",
          tool_help="Replaces ALL earlier ones; prefer add_decisions"),
    Field("open_questions", PROSE, USER, always=True, heading="Open questions", rank=50,
          option_help="What is still undecided."),
    Field("next_steps", PROSE, USER, always=True, heading="Next steps", rank=20,
          option_help="What to do first on coming back.", tool_help="Concrete, in order"),
    Field("relevant_files", PROSE, USER, always=True, heading="Files", rank=60,
          option_help="Paths, with commas between them.", tool_help="Comma-separated paths"),
    Field("context", PROSE, USER, always=True, heading="Context", rank=65,
          option_help="Anything else that a cold reader needs.", tool_help="What was tried and failed, and why"),
    Field("timestamp", TIME, SAVE, always=True),
    Field("machine", LABEL, SAVE, always=True),
    Field("session_id", LABEL, SAVE, always=True),
    Field("branch", LABEL, SAVE),
    Field("commit", LABEL, SAVE),
    Field("author", LABEL, SAVE),
    Field("handoff_effort", PROSE, USER, heading="Effort", rank=70,
          option_help="The larger effort that the thread is part of.", tool_help="The larger effort, if any"),
    Field("project", LABEL, THREAD),
    Field("project_name", LABEL, THREAD),
    Field("project_remotes", LABEL, THREAD),  # in a home store: where the project is, then where it was
    Field("project_folder", LABEL, THREAD),  # the registered package of a monorepo
    Field("created_at", TIME, THREAD),
    # These are prose so that version 0.1, which merges a key that it does not know line by line, cannot spoil them.
    Field("based_on", PROSE, SAVE),  # see thread_version.py
    Field("next_steps_by", PROSE, THREAD),  # see line_origins.py
    Field("false_alarms", PROSE, THREAD),  # see store/allowed_secrets.py
    Field("completed_at", TIME, CLOSING),
    Field("completed_on", LABEL, CLOSING),
    Field("completion_summary", PROSE, CLOSING, heading="Closed with", rank=12),
)  # fmt: skip


def names_of(*, kind: str = "", source: str = "") -> tuple[str, ...]:
    """The names of the fields of one kind, or from one source."""
    return tuple(field.name for field in FIELDS if kind in ("", field.kind) and source in ("", field.source))


USER_FIELDS = tuple(field for field in FIELDS if field.source == USER)
TEXT_FIELDS = names_of(source=USER)
CLOSING_FIELDS = names_of(source=CLOSING)
# What hyphae fills in. A save ignores these when it is given them.
BOOKKEEPING = (*(field.name for field in FIELDS if field.source != USER), "format_version")
