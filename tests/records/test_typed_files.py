import codecs
import json

import pytest
from support.threads import RETRY, commit_store, publish, save

CLEAN = "task: Café menu\nnext_steps: |-\n  One\n  Two\ntimestamp: '2026-03-22T17:40:00+00:00'\n"
ENCODINGS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "comments": lambda text: f"# Mine\n---\n{text}".encode(),
}
TYPED = {f"{name}.yaml": encode(CLEAN) for name, encode in ENCODINGS.items()} | {
    "short.yml": CLEAN,
    "spelled.yaml": CLEAN.replace("next_steps", "Next steps"),
    "list.yaml": CLEAN.replace("|-\n  One\n  Two", "\n  - One\n  - Two"),
    "date.yaml": CLEAN.replace("'2026-03-22T17:40:00+00:00'", "March 22, 2026 5:40 pm"),
}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
UNREADABLE = {
    "cut": ('thread_name: cut\ntask: "cut short\n', "quote"),
    "binary": (b"task: a\0\0\1\2\0b", "zero bytes"),
    "large": ("task: " + "x" * 1024 * 1024, "1 MiB"),
    "deep": ("task: x\nmore: " + "[" * 5000 + "]" * 5000, "20"),
    "aliases": (BOMB, "limit"),
}


def test_typed_capsules_read_travel_and_update_like_clean_ones(work, personal):
    for file, content in TYPED.items():
        work.write(f".hyphae/active/{file}", content)
    work.git("push")
    assert work.in_sync()
    personal.git("pull")
    reply = personal.json("germinate", "--all")
    read = {
        c["thread_name"]: (c["task"], c["next_steps"], c["timestamp"][:16]) for c in [reply["thread"], *reply["also"]]
    }
    assert read == {file.partition(".")[0]: ("Café menu", "One\nTwo", "2026-03-22T17:40") for file in TYPED}
    for name in read:
        save(personal, name, next_steps="Three", append=True)
    assert sorted(path.name for path in personal.path.glob(".hyphae/active/*")) == sorted(TYPED)
    reply = personal.json("germinate", "--all")
    assert {capsule["next_steps"] for capsule in [reply["thread"], *reply["also"]]} == {"One\nTwo\nThree"}
    assert "# Mine" in personal.read(".hyphae/active/comments.yaml")


def test_values_stay_text_and_no_word_is_lost(work):
    work.write(
        RETRY,
        "task: Fix bug: login\ndecisions: Fix issue #12\nsession_id: 00123456\nmachine: no\ncontext: 1.10\n"
        "next_steps: First\nnext_steps: Second\nticket: 007\n",
    )
    words = {"task": "Fix bug: login", "decisions": "Fix issue #12", "context": "1.10", "next_steps": "First\nSecond"}
    assert work.thread("retry").items() >= {**words, "session_id": "00123456", "machine": "no"}.items()
    save(work, open_questions="Why?")
    assert work.capsule("retry").items() >= {**words, "ticket": "007"}.items()


@pytest.mark.parametrize("side", ["false", "true"])
def test_an_unreadable_file_is_named_hides_no_other_and_is_never_overwritten(work, origin, side):
    work.git("config", "hyphae.side", side)
    folder = save(work, task="Retry")["path"].removesuffix("retry.yaml")
    paths = {name: work.write(f"{folder}{name}.yaml", content) for name, (content, _) in UNREADABLE.items()}
    before = {name: path.read_bytes() for name, path in paths.items()}
    done = work.hyphae("primordia", "--json")
    reply = json.loads(done.stdout)
    assert [row["thread_name"] for row in reply["threads"]] == ["retry"]
    problems = {problem["file"].rpartition("/")[2][:-5]: problem for problem in reply["problems"]}
    assert all(cause in problems[name]["cause"] for name, (_, cause) in UNREADABLE.items()), problems
    assert "cut.yaml:2 cannot be read" in done.stderr
    for command in ("sporulate cut --task New", "sporulate CUT --task New", "senescence cut", "germinate cut"):
        assert "cut.yaml cannot be read" in work.hyphae(*command.split(), code=1).stderr
    assert "cut.yaml stays behind" in work.git("push").stderr
    sent = origin.files("refs/hyphae/state" if side == "true" else "main")
    assert [file.rpartition("/")[2] for file in sent if "active/" in file] == ["retry.yaml"]
    assert {name: path.read_bytes() for name, path in paths.items()} == before


def test_restore_does_not_overwrite_an_unreadable_file(work):
    save(work, task="Retry")
    work.write(RETRY, 'task: "half typed\n')
    assert "cannot be read" in work.hyphae("restore", "retry", code=1).stderr
    assert work.read(RETRY) == 'task: "half typed\n'


def test_a_save_over_the_limit_is_refused(work):
    save(work, task="Retry", context="word " * 120_000)
    before = work.read(RETRY)
    done = work.hyphae("sporulate", "retry", "--stdin", stdin=json.dumps({"decisions": "word " * 120_000}), code=1)
    assert "1 MiB" in done.stderr and work.read(RETRY) == before


def test_autocrlf_changes_no_answer_and_leaves_a_clean_status(world, origin, work):
    save(work, task="Retry", decisions="One\nTwo")
    publish(work)
    windows = world.machine("windows").clone(origin, None, "--config", "core.autocrlf=true")
    assert b"\r\n" in (windows.path / RETRY).read_bytes()
    assert windows.thread("retry") == work.thread("retry")
    windows.write(RETRY, (windows.path / RETRY).read_bytes().replace(b"  Two\r\n", b"  Two\r\n  Typed\r\n"))
    windows.git("push")
    assert windows.in_sync() and "\r" not in origin.out("show", f"main:{RETRY}")
    save(work, decisions="Saved", append=True)
    commit_store(work)
    work.git("pull")
    work.git("push")
    save(windows, context="More")
    windows.hyphae("sync")
    assert windows.in_sync() and windows.thread("retry")["decisions"] == "One\nTwo\nSaved\nTyped"


def test_a_file_in_utf16_merges(shared, work, personal):
    work.write(RETRY, ENCODINGS["utf16"](work.read(RETRY).replace("Write the test", "Écrire")))
    publish(work)
    save(personal, context="More")
    commit_store(personal)
    personal.git("pull")
    assert [personal.capsule("retry")[key] for key in ("next_steps", "context")] == ["Écrire", "More"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_fruit_policy_and_machine_name_as_people_save_them(work, origin, encoding):
    encode = ENCODINGS[encoding]
    work.machine.write(".agent-machine", encode("büro\n").replace(b"---\n", b""))
    work.write(".hyphae/fruit.yaml", encode("Priorities:\n  - Café: first\n  - 1.10\nWorking memory: Issue #12\n"))
    work.write(".hyphae/policy.yaml", encode("policy:\n  patches_cross_machine: yes\n"))
    work.git("config", "hyphae.code", "true")
    work.write("README.md", "changed\n")
    assert work.json("fruit")["machine"] == "büro"
    menu = work.json("germinate", "--no-fetch")
    assert (menu["priorities"], menu["working_memory"]) == ("Café: first\n1.10", "Issue #12")
    assert "1 uncommitted file" in work.json("leave")["sent"]


@pytest.mark.parametrize("answer", ['"false"', "no", "", '"true', "true\n  patches_cross_machine: false"])
def test_a_doubtful_policy_means_no(work, origin, answer):
    work.write(".hyphae/policy.yaml", f"policy:\n  patches_cross_machine: {answer}\n")
    work.git("config", "hyphae.code", "true")
    work.write("README.md", "changed\n")
    left = work.json("leave", code=1)
    assert "1 uncommitted file" not in left["sent"]
    [cause] = [stay["cause"] for stay in left["stays"] if stay["kind"] == "policy"]
    assert ("cannot be read" in cause) == (answer == '"true')


def test_an_unreadable_fruit_is_named_and_kept(work):
    work.write(".hyphae/fruit.yaml", 'priorities: "half typed\n')
    assert "fruit.yaml:1 cannot be read" in work.hyphae("fruit").stderr
    work.git("push")
    assert work.read(".hyphae/fruit.yaml") == 'priorities: "half typed\n'
