"""Output suits its place, and a failure is a message."""

import os
import re
import subprocess
import sys

import pytest
from world import BIN

from hyphae.cli.terminal import width_of

COLOUR = re.compile(r"\x1b\[\d+m")


@pytest.fixture
def arrived(work, personal):
    work.save("日本語", task="長い説明 " * 30)
    work.save("retry-queue", task="Make delivery survive a restart\nand more")
    work.write("draft.txt", "unsaved")
    work.hyphae("fruit", "--priorities", "Retry comes first " + "長い説明" * 30, "--push")
    personal.git("pull")
    personal.save("mine", task="Local")
    return personal


def test_the_table_aligns_wide_characters_and_is_whole_in_a_pipe(arrived):
    header, *rows, _ = arrived.hyphae("primordia").stdout.splitlines()
    assert header.split() == ["NAME", "MACHINE", "AGE", "BRANCH", "TASK"]
    assert {width_of(row.partition("just now")[0]) for row in rows} == {header.index("AGE")}
    assert [row[0] for row in rows] == [" ", "*", "*"] and rows[2].count("長い説明") == 30


@pytest.mark.parametrize("command", ["primordia", "metrics", "help", "log mine", "repos"])
def test_a_terminal_gets_colour_and_lines_that_fit(arrived, at_terminal, command):
    if command == "metrics":  # its only colour is in the bars
        arrived.hyphae("germinate", "retry-queue")
    coloured = at_terminal(arrived, "git", "hyphae", *command.split(), width=60)
    plain = at_terminal(arrived, "git", "hyphae", *command.split(), width=60, env={"NO_COLOR": "1"})
    assert "\x1b" not in plain + arrived.hyphae(*command.split()).stdout
    assert COLOUR.search(coloured)
    assert max(map(width_of, plain.splitlines())) <= 60


@pytest.mark.parametrize(
    ("typed", "taken"), [("2,3", ["retry-queue", "日本語"]), ("all", ["mine", "retry-queue", "日本語"]), ("", [])]
)
def test_the_menu_asks_at_a_terminal(arrived, at_terminal, typed, taken):
    answers = [("Activate which?", "9\n"), ("Type numbers from 1 to 3", f"{typed}\n")]
    shown = at_terminal(arrived, "git", "hyphae", "germinate", answers=answers)
    assert max(map(width_of, COLOUR.sub("", shown).partition("Activate")[0].splitlines())) <= 80
    assert re.findall(r"^Thread: (.*)", shown, re.MULTILINE) == taken


def test_the_menu_never_waits_elsewhere(arrived):
    reading, writing = os.pipe()
    menu = subprocess.run(
        ["git", "hyphae", "germinate"],
        cwd=arrived.path,
        env=arrived.env,
        stdin=reading,
        capture_output=True,
        timeout=60,
    ).stdout.decode()
    os.close(reading)
    os.close(writing)
    assert menu.startswith("🌿 Last heard from work, just now\n") and re.search(
        r"^2 +\* +retry-queue", menu, re.MULTILINE
    )
    assert "1 file left uncommitted on work" in menu and "draft.txt" in menu and "Retry comes first" in menu


def test_metrics_draw_only_at_a_terminal(arrived, at_terminal):
    arrived.hyphae("germinate", "retry-queue")
    arrived.hyphae("close", "mine")
    assert at_terminal(arrived, "git", "hyphae", "metrics").count("█\x1b") == 2
    assert "█" not in arrived.hyphae("metrics").stdout


@pytest.mark.parametrize("command", [["primordia"], ["primordia", "--json"], ["help"], ["-h"], ["sporulate", "-h"]])
def test_a_closed_pipe_is_no_error(work, command):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["hyphae", *command], cwd=work.path, env=work.env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize(
    "command", ["list --json", "save a --task t", "help", "save -h", "--version", "nonsense --json"]
)
def test_output_to_a_full_disk_is_an_error_and_no_traceback(work, command):
    failed = work.run("sh", "-c", f"hyphae {command} >/dev/full", code=None)
    assert failed.returncode in (1, 2) and ("nonsense" in command or "No space left on device" in failed.stderr)
    assert work.threads() == (["a"] if "--task" in command else [])


def test_ctrl_c_while_the_program_loads_is_no_traceback(world):
    interrupt_at_click = (
        "import sys, types\n"
        "def find_spec(name, *_):\n"
        "    if name == 'click': raise KeyboardInterrupt\n"
        "sys.meta_path.insert(0, types.SimpleNamespace(find_spec=find_spec))\n"
        "from hyphae.entry import main; main()"
    )
    assert world.host.run(sys.executable, "-c", interrupt_at_click, "list", code=130).stderr == ""


def test_native_windows_is_told_of_wsl(world):
    on_windows = "import os; from hyphae.entry import main; os.name = 'nt'; main()"
    assert re.fullmatch(r".* WSL.*\n", world.host.run(sys.executable, "-c", on_windows, "--version", code=1).stderr)


def test_quiet_is_quiet(work):
    for command in (
        "init",
        "sporulate a --task t",
        "fruit",
        "push",
        "senescence a",
        "sync",
        "doctor --fix",
        "uninstall",
    ):
        done = work.hyphae(*command.split(), "--quiet")
        assert done.stdout + done.stderr == "", command


def test_trace_shows_each_git_call_with_its_time(work):
    traced = work.hyphae("primordia", env={"HYPHAE_TRACE": "1"})
    assert re.search(r"^\[hyphae trace\] +\d+\.\d ms  git .* rev-parse ", traced.stderr, re.MULTILINE)
    assert "trace" not in traced.stdout


@pytest.mark.parametrize(
    "words", [["sporulat"], ["primordia", "--nope"], ["log"], ["know"], ["germinate", "a", "--all"]]
)
def test_wrong_usage_exits_2_with_a_hint(work, words):
    failed = work.hyphae(*words, code=2)
    assert failed.stdout == "" and re.fullmatch(r"error: .+\nhint: .+\n", failed.stderr)
    assert work.json(*words, code=2)["status"] == "error"


@pytest.mark.parametrize("command", ["init", "primordia", "sporulate a --task t", "germinate", "doctor", "push"])
def test_outside_a_repo_and_without_git(world, work, command):
    assert "is not in a git repository" in work.machine.hyphae(*command.split(), code=1).stderr
    assert "git was not found" in work.run(BIN / "hyphae", *command.split(), env={"PATH": "/nowhere"}, code=1).stderr


def test_a_repo_with_no_commit(world):
    clone = world.machine("work").new_repo("fresh")
    clone.save("a", task="t")
    statuses = [
        clone.json(*words.split())["status"] for words in ("primordia", "germinate a", "fruit", "log a", "close a")
    ]
    assert statuses == ["active", "germinated", "fruited", "versions", "completed"]


def test_demo_tells_the_story_and_touches_nothing(world):
    machine = world.machine("mine")
    scratch = machine.path / "tmp"
    scratch.mkdir()
    before = set(machine.path.rglob("*"))
    shown = machine.hyphae("demo", env={"TMPDIR": str(scratch), "AGENT_MACHINE": "mine"}).stdout
    story = r"hyphae-xxxx.*That key fits.*hyphae's commit on top.*1 thread\(s\) from another machine.*kill -9"
    assert re.search(story, shown, re.DOTALL) and len(set(re.findall(r"hyphae(?:-\w{4}){8}", shown))) == 1
    assert " M queue.py\n?? test_queue.py\n" in shown.rpartition("laptop$")[2]
    assert set(machine.path.rglob("*")) == before
