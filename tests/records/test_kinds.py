"""Capsules, fruits, nodes and the policy."""

import pytest

from hyphae.errors import HyphaeError, RecordError
from hyphae.records.capsule import read_capsule, read_fields, write_capsule
from hyphae.records.fruit import read_fruit, write_fruit
from hyphae.records.node import read_node, write_node
from hyphae.records.policy import patches_allowed
from hyphae.records.reader import read_document


def test_a_typed_capsule():
    typed = (
        b"Task: Tune the kiln\nNext steps:\n- Fix bug: door\n- Fire it\nopenQuestions: {heat: how much}\nMy Key: [a]\n"
    )
    assert read_capsule(typed, "kiln%2Fdoor.yml") == {
        **dict.fromkeys(("decisions", "relevant_files", "context", "timestamp", "machine", "session_id"), ""),
        "thread_name": "kiln/door",
        "task": "Tune the kiln",
        "next_steps": "Fix bug: door\nFire it",
        "open_questions": "heat: how much",
        "My Key": ["a"],
    }


def test_a_capsule_as_pyyaml_dumps_it():
    dumped = b"thread_name: \"th\\xE9\"\ntask: Brew a\n  pot\ndecisions: 'One\n\n  Two\n\n  '\nhandoff_effort: ''\n"
    capsule = read_capsule(dumped, "x.yaml")
    assert (capsule["thread_name"], capsule["task"], capsule["decisions"]) == ("thé", "Brew a pot", "One\nTwo\n")


def test_two_spellings_of_a_key_keep_both_values():
    assert read_fields(b"next_steps: a\nNext Steps: b\nname: kiln") == {"next_steps": "a\nb", "thread_name": "kiln"}
    assert read_fields(b"thread_name: a\nname: b\ncontext:") == {"thread_name": "a", "name": "b", "context": ""}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("2026-03-02T17:40:00Z", "2026-03-02T17:40:00Z"),
        ("2026-03-02T17:40:00.5+05:30", "2026-03-02T17:40:00.5+05:30"),
        ("2 March 2026 5:40 pm", "2026-03-02T17:40:00+00:00"),
        ("null", ""),
    ],
)
def test_timestamps(typed, stored):
    assert read_fields(f"timestamp: {typed}".encode()) == {"timestamp": stored}


@pytest.mark.parametrize("line", ["Timestamp: 01/02/2026", "completed_at: soon", "machine: home"])
def test_a_value_that_cannot_be_settled_names_its_line(line):
    with pytest.raises(RecordError) as refusal:
        read_capsule(f"machine: work\ntask: a\n{line}\n".encode(), "x.yaml")
    assert refusal.value.line == 3


def test_order_on_disk():
    capsule = {"extra": "x", "completed_at": "2026-03-02T17:40:00Z", "author": "A\nB", "branch": "", "task": "t"}
    assert list(read_document(write_capsule(capsule))) == [
        *("thread_name", "task", "decisions", "open_questions", "next_steps", "relevant_files", "context"),
        *("timestamp", "machine", "session_id", "author", "completed_at", "format_version", "extra"),
    ]
    assert read_capsule(write_capsule(capsule), "x.yaml")["author"] == "A B"


@pytest.mark.parametrize("version", ["2", "1.1", "next"])
def test_a_newer_record_is_read_but_not_written(version):
    data = f"task: a\nformat_version: {version}\n".encode()
    for write, record in (
        (write_capsule, read_capsule(data, "x.yaml")),
        (write_node, read_node(data, "x.yaml")),
        (write_fruit, read_fruit(data)),
    ):
        with pytest.raises(HyphaeError, match="upgrade"):
            write(record)


def test_a_fruit_from_a_shell_script():
    fruit = read_fruit(
        b"type: fruit\ntimestamp: 2026-03-02T17:40:00Z\nsession_id: 00123456\nthreads_active: 3\n"
        b"threads:\npatches: null\n"
        b'repos:\n  - path: ~/kiln\n    last_commit: "12ab Say "hi""\n'
        b'    clean: False\n    dirty_files:\n      - "a, b"\n'
    )
    assert (fruit["session_id"], fruit["thread_count"], fruit["threads"], fruit["patches"]) == ("00123456", 3, [], [])
    (repo,) = fruit["repos"]
    assert {key: value for key, value in repo.items() if value} == {
        "path": "~/kiln",
        "last_commit": '"12ab Say "hi""',
        "dirty_files": ["a, b"],
        "dirty_count": 1,
    }
    assert (repo["branch"], repo["clean"], repo["unpushed"], repo["unpushed_branches"]) == ("", False, 0, [])


def test_a_fruit_round_trips():
    repo = {
        "path": "~",
        "dirty_files": ["\udcff.txt"],
        "unpushed_branches": [{"branch": "1.0", "commits": 2}],
        "x": "y",
    }
    data = write_fruit({"threads": ["no"], "repos": [repo | {"stashes": 0}], "mood": "fine"})
    fruit = read_fruit(data)
    assert b"stashes" not in data
    assert fruit["repos"][0].items() >= repo.items()
    assert (fruit["threads"], fruit["thread_count"], fruit["mood"]) == (["no"], 1, "fine")
    assert read_fruit(write_fruit(fruit)) == fruit


def test_a_typed_node():
    typed = (
        b"Kind: Patterns\ntitle: Glaze: twice\ntags: a, b\nrelations:\n- uses: 01\n- uses:02\n- {type: is, id: 03}\n"
    )
    node = read_node(typed, "00ff.yaml")
    assert (node["id"], node["kind"], node["title"], node["tags"]) == ("00ff", "pattern", "Glaze: twice", ["a", "b"])
    assert node["relations"] == ["uses:01", "uses:02", "is:03"]
    assert read_node(write_node(node), "other.yaml") == node | {"format_version": "1"}


@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ("policy: {patches_cross_machine: true}", True),
        ("Policy:\n\tPatches cross machine: Yes #agreed\n", True),
        ("patches_cross_machine: on", True),
        ("policy:\n  patches_cross_machine:\xa0true", True),
        ('policy: {patches_cross_machine: "false"}', False),
        ("policy: {patches_cross_machine: 1}", False),
        ("policy: {patches_cross_machine: [true]}", False),
        ("policy:\n  patches_cross_machine: false\n  patches_cross_machine: true\n", False),
        ("policy: {patches_cross_machine: false}\npolicy: {patches_cross_machine: true}\n", False),
        ("patches_cross_machine: no\npolicy: {patches_cross_machine: true}\n", False),
        ("policy:\n  # patches_cross_machine: true\n", False),
    ],
)
def test_policy(text, allowed):
    assert patches_allowed(text.encode()) is allowed


@pytest.mark.parametrize("text", ["", "policy: true", "policy: {patches_cross_machine: true"])
def test_an_unreadable_policy(text):
    with pytest.raises(RecordError):
        patches_allowed(text.encode())
