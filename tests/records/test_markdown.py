"""A hand-off in Markdown, as a capsule's fields."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import RecordError
from hyphae.records.markdown.outline import Outline
from hyphae.records.markdown.sections import Sections, read_typed_fields

HANDOFF = """\
# Handoff: retry queue

### 2. Key Decisions
- Keep the queue in SQLite
## What didn't work
Redis lost messages
## 🎯 GOAL
Survive a restart

---
## Progress
- [x] schema
  - [ ] index it
```sh
# Next steps
- [ ] only an example
```

Open Questions
--------------
Drop or park?

##Next steps
1. Test a crash
## Key files
- `hooks/queue.py:12` - read/write
"""


def read(text):
    return read_typed_fields(text.encode())


def test_headings_and_boxes_choose_the_fields():
    fields = read(HANDOFF)
    context = fields.pop("context")
    assert fields == {
        "task": "Survive a restart",
        "decisions": "- Keep the queue in SQLite\n## What didn't work\nRedis lost messages",
        "open_questions": "Drop or park?",
        "next_steps": "- index it\n1. Test a crash",
        "relevant_files": "hooks/queue.py",
    }
    assert all(kept in context for kept in ("retry queue", "- [x] schema", "- [ ] only an example", "read/write"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_gives_the_same(encoding):
    assert read_typed_fields(HANDOFF.replace("\n", "\r\n").encode(encoding)) == read(HANDOFF)


def test_labels_front_matter_and_titles_stand_in_for_headings():
    expected = {"task": "Ship", "next_steps": "- Test"}
    for text in (
        "**Goal:** Ship\n\n**Next steps**\n- Test\n",
        "Goal: Ship\nTODO:\n- Test\n",
        "---\ngoal: Ship\n---\n## What's next\n- Test\n",
        "# Ship\n- [ ] Test\n",
    ):
        assert read(text) == expected, text


def test_a_heading_is_not_taken_for_a_phrase_inside_it():
    for heading, field in {
        "What NOT to do": "decisions",
        "What we're trying to do": "task",
        "How to do a release": "context",
        "Resolved questions": "context",
        "What still needs to be done": "next_steps",
    }.items():
        assert read(f"# Handoff\n## {heading}\nText")[field].endswith("Text"), heading


def test_a_label_right_below_a_list_and_a_path_with_a_space():
    fields = read("GOAL: Ship\nNEXT STEPS:\n- a\nOpen questions:\n- b?\n\n## Files\n- `docs/user guide.md:4`, `ab.py`")
    assert (fields["next_steps"], fields["open_questions"]) == ("- a", "- b?")
    assert fields["relevant_files"] == "ab.py, docs/user guide.md"


def test_a_file_name_of_one_letter_is_a_path_and_an_abbreviation_is_not():
    assert read("## Goal\nShip\n\n## Files\n- a.py, e.g. for `x.c` (i.e. the old one)")["relevant_files"] == "a.py, x.c"


def test_a_placeholder_in_front_matter_stays_as_typed():
    assert Outline("---\ncreated: {{date}}\ntags: [a]\n---\nBody").front_matter == {
        "created": "{{date}}",
        "tags": ["a"],
    }


@pytest.mark.parametrize("heading", ["Out of scope", "QA list (do NOT do yet)", "Don't", "Non-goals", "Won't do"])
def test_a_box_below_a_heading_that_rules_it_out_is_no_next_step(heading):
    text = f"## Goal\nShip\n## {heading}\n### Data\n- [ ] Drop the table\n## Tests that do not pass\n- [ ] Quoting\n"
    fields = read(text)
    assert fields["next_steps"] == "- Quoting" and "Drop the table" in str(fields)


def test_a_no_break_space_after_the_marks_of_a_heading():
    text = "# Goal\nShip\n## Next steps\n- [ ] Quote\n## Decisions\n- Use SQLite\n"
    assert read(text.replace("# ", "#\xa0")) == read(text)


def test_a_listed_path_may_hold_a_space():
    assert read("## Goal\nShip\n## Files\n- docs/My Notes.md\n")["relevant_files"] == "docs/My Notes.md"


def test_yaml_stays_yaml_and_keeps_its_errors():
    assert read("# Decisions\ndecisions: |\n  - [ ] a\n") == {"decisions": "- [ ] a\n", "#": "# Decisions"}
    assert read('{"task": "a", "ticket": 7}') == {"task": "a", "ticket": "7"}
    for broken, cause in (('# Goal\ntask: "cut short\n', "quote"), ("just words", "key: value"), ("", "empty")):
        with pytest.raises(RecordError, match=cause):
            read(broken)


LINES = [
    *("# Goal", "## Next steps", "### Files", "## Open questions", "# W", "## Decisions: W", "## W decisions", "W"),
    *("- [ ] W", "  - [x] W", "- W", "    W", "**Goal:** W", "**W**", "Todo:", "- Next: W", "W: W", "> W", "W/W.py"),
    *("```", "---", "===", "", "| W | W |", "<!-- W -->", "[W]: W", "##W", "title: W", "goal: W"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(LINES), max_size=12))
def test_no_word_is_lost(lines):
    words = (f"zq{first}{second}z" for first in "abcdef" for second in "abcdef")
    text = re.sub("W", lambda _: next(words), "\n".join(lines))
    kept = " ".join(Sections(Outline(text)).fields().values())
    assert [word for word in re.findall(r"zq\w\wz", text) if word not in kept] == []


@pytest.mark.parametrize(
    "entry",
    [
        "### {}\n**Status**: {}\n\n**Goal:** details of {}\n",
        "**{}**\n- **Date**: today\n- **Status:** {}\n\nDetails of {}\n",
        "- {}\n  - Status: {}\n  - Details of {}",
        "{}\nStatus: {}\nDetails of {}\n",
        "1. {} - **Status**: {} with {}",
    ],
)
def test_finished_entries_of_a_log_are_context(entry):
    jobs = [("Login", "✅ Completed", "Login"), ("Billing", "80% complete", "Billing"), ("Export", "Done", "Export")]
    fields = read("# Active Context\n## Current Work Focus\n" + "\n".join(entry.format(*job) for job in jobs))
    assert [job in fields["task"] for job in ("Login", "Billing", "Export")] == [False, True, False]
    assert "Login" in fields["context"] and "Export" in fields["context"]


@pytest.mark.parametrize(
    "done",
    ["✅ Schema", "- ✔️ Schema\n  - and its index", "1. ~~Schema~~", "- Schema ✅", "- Schema (done)", "- DONE Schema"],
)
def test_a_step_that_is_ticked_off_without_a_box_is_context(done):
    fields = read(f"## ✅ What's Left\n{done}\n- Mark jobs as done\n- Show a ✅ per row\n### Phase 0 ✅\n- Spike\n")
    assert fields["next_steps"] == "## ✅ What's Left\n- Mark jobs as done\n- Show a ✅ per row"
    assert done in fields["context"] and "Spike" in fields["context"]


@pytest.mark.parametrize("heading", ["Next — Phase 2 (Week 3)", "Next - later", "Next (week 3)", "Next sprint"])
def test_a_heading_may_add_a_remark_to_its_name(heading):
    fields = read(f"## Goal\nShip\n## {heading}\n### Task 1 — Queue\n- Test\n## Next.js - setup\nOld")
    assert fields["next_steps"].endswith("Queue\n- Test") and fields["task"] == "Ship"


@pytest.mark.parametrize(
    "tree",
    [
        "```\nshop/\n├── src/\n│   └── cart.py  # totals\n└── setup.py\n```",
        "```\nshop/\n|-- cart.py\n`-- setup.py\n```",
        "- `src/`\n  - `cart.py`",
    ],
)
def test_the_bare_names_of_a_folder_tree_are_no_paths(tree):
    fields = read(f"## Goal\nShip\n## Key Files\n{tree}\n- docs/api.md\n")
    assert fields["relevant_files"] == "docs/api.md" and tree in fields["context"]
