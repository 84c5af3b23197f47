"""sessions, remind, activity and protocol, on one machine."""

import subprocess
import sys
import time

import pytest
from support.knowledge import clone, new_repo
from support.knowledge_fixtures import app, lib, machine, personal, work

from hyphae.sessions.protocol import SCOPES
from hyphae.sessions.reminders import deliver_due
from hyphae.store.sessions import touch_session
from hyphae.system import process_table
from hyphae.text.times import SECOND, now, parse_time


@pytest.fixture
def host():
    """A process that stands for an agent's host."""
    with subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE) as process:
        yield process


__all__ = ["app", "lib", "machine", "personal", "work"]


def start_session(desk, session, process):
    with desk.store() as store:
        started = process_table.inspect(process.pid).started
        touch_session(store, session, host="goose", folder=str(desk.path), pid=process.pid, pid_started=started)


def delivered(desk, room=2000):
    with desk.store() as store:
        return deliver_due(store, room)


def test_sessions_lists_the_whole_machine_and_drops_the_dead(app, lib, host):
    start_session(lib, "s1", host)
    lib.save("retry", task="T")
    (session,) = app.json("sessions")["sessions"]
    assert [session[key] for key in ("id", "host", "folder", "thread", "current")] == [
        "s1",
        "goose",
        "~/lib",
        "retry",
        False,
    ]
    assert app.hyphae("sessions").stdout.splitlines()[1].split() == ["s1", "goose", "just", "now", "retry", "~/lib"]
    host.communicate()
    assert app.json("sessions")["sessions"] == []


def test_a_reminder_is_delivered_once_when_due_and_needs_no_registration(machine):
    repo = new_repo(machine, "plain")
    assert repo.json("remind", "Later", "--in", "2h")["status"] == "scheduled"
    repo.json("remind", "Long", "overdue", "--at", "2001-01-01T00:00Z")
    assert (delivered(repo), delivered(repo)) == (["Long overdue"], [])
    listed = repo.json("remind", "--list")["reminders"]
    assert [(row["text"], row["state"]) for row in listed] == [("Later", "scheduled"), ("Long overdue", "delivered")]
    assert repo.status() == ""


@pytest.mark.parametrize("spelling", ["--cancel", "cancel"])
def test_a_cancelled_reminder_never_comes(app, spelling):
    reminder = app.json("remind", "Never", "--in", "0")["id"]
    assert app.json("remind", spelling, reminder[:4])["status"] == "cancelled"
    assert delivered(app) == app.json("remind", "list")["reminders"] == []
    assert app.json("remind", spelling, reminder, code=1)["status"] == "not_found"


@pytest.mark.parametrize(("status", "comes"), [("Scheduled.", ["R"]), ("pending", ["R"]), ("Canceled", [])])
def test_a_status_in_another_spelling(app, status, comes):
    app.write(".git/hyphae/notes/reminders/r1.yaml", f"text: R\ndue: 2001-01-01\nstatus: {status}\n")
    assert delivered(app) == comes


def test_what_does_not_fit_waits_and_what_never_fits_is_cut(app):
    app.json("remind", "a" * 300, "--at", "2001-01-01")
    app.json("remind", "b" * 150, "--at", "2002-01-01")
    assert delivered(app, 50) == []
    (cut,) = delivered(app, 200)
    assert len(cut) == 200 and cut.startswith("aaa") and "remind --list" in cut
    assert delivered(app, 200) == ["b" * 150]


@pytest.mark.parametrize(
    ("delay", "seconds"),
    [("90s", 90), ("1h30m", 5400), ("1.5 Hours", 5400), ("1 day, 2 hours", 93600), ("+2w", 1209600), ("-1h", -3600)],
)
def test_delays(app, delay, seconds):
    before = now()
    due = parse_time(app.json("remind", "R", "--in", delay)["due"])
    assert before <= due - seconds * SECOND <= now()


@pytest.fixture
def tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("at", "due"),
    [
        ("2030-03-02T17:40+01:00", "2030-03-02T16:40"),
        ("2030-03-02 17:40", "2030-03-02T08:40"),
        ("2030-03-02 17:40 UTC", "2030-03-02T17:40"),
        ("2030-03-02 9:00", "2030-03-02T00:00"),
        ("2030-03-02 5pm", "2030-03-02T08:00"),
    ],
)
def test_a_time_with_no_zone_is_local(app, tokyo, at, due):
    app.env["TZ"] = "JST-9"
    assert app.json("remind", "R", "--at", at)["due"][:16] == due


@pytest.mark.parametrize(
    "words",
    [
        ["R"], ["--in", "2h"], ["R", "--in", "2h", "--at", "17:00"], ["R", "--in", "soon"], ["R", "--in", "5"],
        ["R", "--in", "1,5h"], ["R", "--in", "99999w"], ["R", "--at", "01/02/2030"], ["R", "--at", "25:00"],
        ["R", "--at", "13pm"], ["R", "--in", "2h", "--list"],
    ],
    ids=" ".join,
)  # fmt: skip
def test_a_refused_reminder(app, words):
    assert "hint:" in app.hyphae("remind", *words, code=2).stderr
    assert app.json("remind")["reminders"] == []


def test_activity_is_newest_first_and_attributed(app):
    app.save("retry", task="T")
    node_id = app.add("Learned")
    app.json("senescence", "retry")
    events = app.json("activity")["events"]
    assert [event["summary"] for event in events] == ["closed retry", f"added node {node_id} Learned", "began retry"]
    assert {(event["machine"], event["author"], event["via"]) for event in events} == {("work", "Dev", "cli")}
    assert app.json("activity", "--kind", "begun")["events"] == events[2:]
    assert app.json("activity", "--limit", "1")["events"] == events[:1]
    assert "handed_over" in app.hyphae("activity", "--kind", "hooks", code=2).stderr


def test_every_scope_has_a_playbook(app):
    playbooks = {scope: app.json("protocol", scope) for scope in SCOPES}
    assert {scope: book["risk"] for scope, book in playbooks.items()} == dict.fromkeys(
        ["session_start", "file_write", "test_run", "close_session"], "low"
    ) | {"multi_agent": "medium"}
    assert all(book["scope"] == scope and book["steps"] and book["tools"] for scope, book in playbooks.items())
    assert "file_write" in app.hyphae("protocol", "lunch", code=2).stderr


def test_the_playbook_knows_the_real_state(app, lib, host):
    def risk(scope, said):
        playbook = app.json("protocol", scope)
        assert said in " ".join(playbook["steps"])
        return playbook["risk"]

    app.write("draft.py", "")
    assert risk("close_session", "draft.py") == "medium"
    lib.json("project", "link", ".", "app", "--relation", "depends_on")
    start_session(app.work_tree("apart"), "in-another-tree", host)
    assert risk("file_write", "depend on this one: lib") == "medium"
    start_session(app.sub("src"), "here", host)
    assert risk("file_write", "Another session is live in this work tree: goose here.") == "high"
    app.env["SPORE_SESSION_ID"] = "here"
    assert risk("file_write", "lib") == "medium"


def test_finished_reminders_are_dropped_after_a_month(app):
    old = "text: Old\ndue: 2001-01-01\ntimestamp: 2001-01-01\nstatus: "
    app.write(".git/hyphae/notes/reminders/done.yaml", old + "delivered\n")
    app.write(".git/hyphae/notes/reminders/waiting.yaml", old + "scheduled\n")
    added = app.json("remind", "New", "--in", "1d")["id"]
    assert [row["id"] for row in app.json("remind")["reminders"]] == ["waiting", added]


def test_reminders_and_playbooks_as_text(app, tokyo):
    app.env["TZ"] = "JST-9"
    said = app.hyphae("remind", "Check it", "--at", "2099-01-01T00:00Z").stdout
    assert said.endswith(" is due at 2099-01-01 09:00 JST: Check it\n")
    assert app.hyphae("remind").stdout == f"{said.split()[1]}  2099-01-01 09:00 JST  scheduled\n    Check it\n"
    app.write("draft.py", "")
    printed = app.hyphae("protocol", "file_write").stdout
    assert printed.startswith("file_write: low risk\nNote: 1 uncommitted file(s): draft.py.\n1. ")


def test_in_a_shared_home_a_reminder_comes_only_in_its_project(world):
    desk = world.machine("desk")
    home = desk.clone(world.remote("notes"), init=None)
    shop, blog = (clone(desk, world.remote(name), init=None) for name in ("shop", "blog"))
    for project in (shop, blog):
        project.git("config", "hyphae.home", home.path)
    shop.json("remind", "Check the till", "--in", "0")
    assert (delivered(blog), delivered(shop)) == ([], ["Check the till"])
