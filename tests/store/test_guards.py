import json
import os

import pytest
from support.repos import everything_with_the_key
from support.threads import RETRY, TOKEN, close, publish, save
from world import STATE_REF

ESCAPES = r"\e[2J\e]0;title\a\x9b31m\r\u202e"


def test_secrets_are_replaced_on_every_way_in(work, origin):
    harmless = "9d41c07e5b1f4a6c8d2e3f405162738495a6b7c8 123e4567-e89b-12d3-a456-426614174000 token=${TOKEN}"
    fields = {"task": "Retry", "context": f"Use {TOKEN}", "decisions": harmless, "extra": {"deep": [TOKEN]}}
    reply = work.json("sporulate", "retry", "--stdin", stdin=json.dumps(fields))
    assert reply["redacted"] == ["context", "extra"]
    assert [work.capsule("retry")[key] for key in ("context", "decisions")] == ["Use [redacted]", harmless]
    assert work.json("senescence", "retry", "--summary", TOKEN)["redacted"] == ["completion_summary"]
    assert work.json("fruit", "--priorities", "postgres://app:hunter2pass@db/x")["redacted"] == ["priorities"]
    assert "secret" in work.hyphae("sporulate", TOKEN, "--task", "Named so", code=1).stderr
    work.git("push")
    assert work.in_sync() and not any(secret in everything_with_the_key(origin) for secret in (TOKEN, "hunter2pass"))


@pytest.mark.parametrize("command", ["push", "hyphae push", "hyphae sync", "side"])
def test_a_secret_typed_by_hand_stays_behind(work, origin, command):
    work.git("config", "hyphae.side", str(command == "side"))
    folder = save(work, task="Retry")["path"].removesuffix("retry.yaml")
    work.write(f"{folder}typed.yaml", f"task: Deploy\n# with {TOKEN}\n".encode("utf-16"))
    assert "typed.yaml seems to hold a secret" in work.git(*command.replace("side", "push").split()).stderr
    sent = origin.files(STATE_REF if command == "side" else "main")
    assert [file.rpartition("/")[2] for file in sent if "active/" in file] == ["retry.yaml"]
    assert save(work, "typed", context="Saved again")["redacted"]
    work.git("push")
    assert "Saved again" in everything_with_the_key(origin) and TOKEN not in everything_with_the_key(origin)


def test_only_known_files_are_committed(work, origin):
    save(work, task="Retry")
    litter = [f"active/{name}" for name in (".retry.yaml.swp", "retry.yaml~", "#retry.yaml#", "retry_LOCAL_12.yaml")]
    litter += ["active/retry.yaml.orig", "active/sub/x.yaml", ".DS_Store", "notes.yaml"]
    for name in litter:
        work.write(f".hyphae/{name}", "task: Litter\n")
    work.git("add", ".hyphae/notes.yaml")
    work.git("push")
    assert origin.files("main") == [".hyphae/.gitattributes", RETRY, "README.md"] and work.threads() == ["retry"]
    assert len(work.status().split("\n")) == len(litter)


def test_a_name_cannot_reach_outside_active(work):
    for name in ("../x", "/tmp/x", "a/../../x", "..", "a\\b", "a\nb", "", "x" * 101):
        assert work.json("sporulate", name, "--task", "Out", code=1)["status"] == "error"
    names = ["feat/x", ".git", "CON", "a:b*", "~", "-rf", "$(touch x)", "日" * 100]
    for name in names:
        assert os.path.dirname(save(work, name, task="In")["path"]) == str(work.path / ".hyphae/active")
    assert sorted(work.threads()) == sorted(names)


def test_a_name_inside_a_pulled_file_cannot_reach_outside(work):
    work.write(".hyphae/active/x.yaml", "thread_name: ../../outside\ntask: Out\n")
    assert os.path.dirname(close(work, "../../outside")["moved_to"]) == str(work.path / ".hyphae/history")
    work.hyphae("restore", "../../outside", "--version", "2")
    assert {path.parent.name for path in work.path.parent.rglob("*outside*.yaml")} == {"active", "history"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "link", [".hyphae", ".hyphae/active", ".hyphae/history", RETRY, ".hyphae/fruit.yaml", ".hyphae/patches"]
)
def test_a_symlink_in_or_as_the_store_is_never_followed(work, personal, origin, tmp_path, link):
    outside = tmp_path / "outside"
    for name in ("active/retry.yaml", "history/retry.yaml", "fruit.yaml", "patches/a.patch", "policy.yaml"):
        work.write(outside / ".hyphae" / name, "task: Private words\npriorities: Private words\n")
    work.run("rm", "-rf", link)
    (work.path / link).parent.mkdir(parents=True, exist_ok=True)
    (work.path / link).symlink_to(outside / link)
    work.git("add", "-f", link)
    publish(work)
    before = {path: path.is_file() and path.read_bytes() for path in outside.rglob("*")}
    personal.write("README.md", "changed\n")
    personal.run("rm", "-rf", link)
    said = personal.git("pull").stderr
    for command in (
        *("primordia", "primordia --closed", "germinate --all", "germinate", "sporulate retry --task Mine", "fruit"),
        *("senescence retry", "log retry", "restore retry", "resolve", "push"),
    ):
        done = personal.hyphae(*command.split(), code=None)
        said += done.stdout + done.stderr
    assert {path: path.is_file() and path.read_bytes() for path in outside.rglob("*")} == before
    assert "Private words" not in said + everything_with_the_key(origin) and "symlink" in said


@pytest.mark.slow
def test_control_characters_never_reach_the_terminal(work, personal):
    keys = ("task", "decisions", "machine", "author", "branch", "project_name", "relevant_files", f'"{ESCAPES}"')
    text = "".join(f'{key}: "word{ESCAPES}"\n' for key in keys)
    work.write(RETRY, f'thread_name: "retry{ESCAPES}"\n{text}')
    work.write(".hyphae/active/plain.yaml", text)
    work.write(".hyphae/active/bad\x1b[2J.yaml", 'task: "cut\x1b[2J\n')
    work.hyphae("fruit", "--priorities", "word\x1b[2J")
    publish(work)
    work.hyphae("push")
    said = personal.git("pull", "-q").stderr
    for command in (
        *("primordia", "primordia --json", "germinate", "germinate --all", "germinate retri", "log plain", "metrics"),
        *("doctor", "senescence plain", "primordia --closed", "session-start", "activity"),
    ):
        done = personal.hyphae(*command.split(), code=None)
        said += done.stdout + done.stderr
    assert "word" in said and not set(said) & set("\x1b\a\x9b\u202e")


@pytest.mark.slow
def test_branch_and_remote_names_stay_text(world, origin):
    remote, branch = "o$(touch${IFS}ran)'x", "b`touch${IFS}ran`;touch${IFS}ran'\""
    clone = world.machine("work").clone(origin, "a '$(touch ran)' folder", "--origin", remote)
    clone.git("switch", "-c", branch)
    for task in ("first", "second"):
        save(clone, "$(touch ran)'", task=task)
        clone.git("push", "-u", remote, "HEAD")
        assert clone.in_sync() and origin.rev(branch) == clone.rev()
    clone.git("switch", "-c", "other", "HEAD^")
    save(clone, "$(touch ran)'", context="Merged")
    clone.hyphae("push", remote, "HEAD")
    clone.git("merge", branch)
    assert clone.thread("$(touch ran)'").items() >= {"task": "second", "context": "Merged"}.items()
    assert not list(world.root.rglob("ran"))


def test_the_first_push_of_threads_to_another_remote_says_so(world, work):
    work.git("remote", "add", "public", world.remote("public", empty=True).url)
    work.hyphae("init", "--in-repo")
    assert "hyphae" not in work.git("push", "public", "main").stderr
    save(work, task="Retry")
    assert "can read" not in work.git("push").stderr
    assert "takes history with .hyphae/ to public" in work.git("push", "public", "main").stderr
    save(work, context="More")
    work.git("push")
    assert "takes history" not in work.git("push", "public", "main").stderr


def test_a_newer_format_is_read_and_never_rewritten(work):
    work.write(RETRY, text := "task: From the future\nformat_version: 2\n")
    assert work.thread("retry")["task"] == "From the future"
    for command in ("sporulate retry --context More", "senescence retry"):
        assert "upgrade" in work.hyphae(*command.split(), code=1).stderr
    assert work.read(RETRY) == text
