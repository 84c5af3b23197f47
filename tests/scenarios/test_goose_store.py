"""A store as the hyphae extension for goose writes it: PyYAML's default style, and every file tracked."""

import pytest
import yaml

EMPTY = dict.fromkeys(["decisions", "open_questions", "next_steps", "relevant_files", "context", "handoff_effort"], "")
OPEN = {
    "tide-table": {
        "task": "Draw the tide table for the harbour's website, with spring and neap tides marked for each of 52 weeks",
        "decisions": 'Use "metres", not feet.\nKeep the data in one file: it is small.',
        "context": "Names such as Tromsø and 東京 must survive → keep UTF-8, whatever the export script says.",
        "timestamp": "2026-05-12T09:15:00.120034+00:00",
        "machine": "work",
    },
    "crème-menu": {
        "task": "Fix issue #7: prices",
        "timestamp": "2026-05-11T20:00:00.000001+00:00",
        "machine": "personal",
    },
}
CLOSED = {
    "review": ("2026-05-01T08:00:00+00:00", "2026-05-01T10:00:00+00:00"),
    "review--closed-20260508T120000Z": ("2026-05-08T08:00:00+00:00", "2026-05-08T12:00:00+00:00"),
}
REPOS = [
    {
        "path": "/home/dev/harbour",
        "branch": "tides",
        "last_commit": "1a2b3c4 Start",
        "clean": False,
        "dirty_files": ["a.py"],
    }
]
FROM_THE_SERVER = yaml.dump(
    {
        "type": "fruit",
        "timestamp": "2026-05-12T17:00:00.500000+00:00",
        "machine": "work",
        "session_id": "00123456",
        "priorities": "Tides first.\nThen the crème menu.",
        "working_memory": "",
        "threads": list(OPEN),
        "thread_count": 2,
        "repos": REPOS,
        "patches": [],
        "goose_extensions": ["developer", "memory"],
    },
    sort_keys=False,
)
FROM_THE_SCRIPT = """\
type: fruit
timestamp: 2026-05-12T17:00:00Z
machine: work
session_id: 00123456
repos:
  - path: /home/dev/harbour
    branch: tides
    last_commit: "1a2b3c4 Start"
    clean: false
    dirty_files:
      - "a.py"
threads_active: 2
threads:
  - crème-menu
  - tide-table
"""


def capsule(name, **fields):
    return {
        "thread_name": name,
        "task": "Weekly review",
        **EMPTY,
        "machine": "work",
        **fields,
        "session_id": "1887c8ea",
    }


@pytest.fixture(params=[FROM_THE_SERVER, FROM_THE_SCRIPT], ids=["server", "script"])
def older(request, world, origin):
    clone = world.machine("personal").clone(origin, init=None)
    for name, fields in OPEN.items():
        clone.write(f".hyphae/active/{name}.yaml", yaml.dump(capsule(name, **fields), sort_keys=False))
    for file, (written, closed) in CLOSED.items():
        clone.write(
            f".hyphae/history/{file}.yaml", yaml.dump(capsule("review", timestamp=written, completed_at=closed))
        )
    clone.write(".hyphae/fruit.yaml", request.param)
    clone.write(".hyphae/.last-germination.yaml", "germinated: true\ncross_machine: false\nsession_id: ''\n")
    clone.git("add", "-A")
    clone.git("commit", "-qm", "Sync notes")
    return clone


def test_it_opens_whole(older):
    assert [(row["thread_name"], row["task"]) for row in older.json("primordia")["threads"]] == [
        (name, fields["task"]) for name, fields in OPEN.items()
    ]
    assert older.thread("tide-table") == capsule("tide-table", **OPEN["tide-table"])
    menu, counts = older.json("germinate"), older.json("metrics")
    assert (menu["status"], menu["origin"], menu["cross_machine"]) == ("fruit_available", "work", True)
    assert [(repo["path"], repo["status"], repo["fruit_dirty_files"]) for repo in menu["repos"]] == [
        ("/home/dev/harbour", "missing", ["a.py"])
    ]
    expected = {
        "total_created": 4,
        "currently_active": 2,
        "completed": 2,
        "avg_lifespan_hours": 3,
        "longest_active": "crème-menu",
    }
    assert expected.items() <= counts["threads"].items() and counts["last_fruit"]["threads_at_fruit"] == 2
    assert older.status() == ""


@pytest.mark.slow
def test_tracked_files_are_read_and_not_written_until_doctor_untracks_them(older, origin):
    assert "doctor --fix" in older.hyphae("init").stderr
    older.hyphae("fruit")
    older.hyphae("germinate", "tide-table")
    older.git("push")
    assert older.in_sync()
    older.hyphae("doctor", "--fix")
    assert older.status() == "D  .hyphae/.last-germination.yaml\nD  .hyphae/fruit.yaml"
    assert "machine: work" in older.read(".hyphae/fruit.yaml")
