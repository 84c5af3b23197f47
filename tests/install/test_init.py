import pytest
from support.repos import everything_in
from world import git_version, key_of

only_with_hook_files = pytest.mark.skipif(git_version() >= (2, 54), reason="this git takes hooks from its config")


def test_it_is_safe_to_repeat_and_shows_nothing_in_status(plain, set_up_of, assert_carries):
    first = plain.hyphae("init", "--machine", "desk")
    assert "on your branch, since your other clones do so" in first.stdout and first.stderr == ""
    assert plain.machine.read(".agent-machine") == "desk\n"
    once = set_up_of(plain)
    reply = plain.json("init")
    assert (reply["status"], reply["machine"], reply["setup"]) == ("initialized", "desk", "in-repo")
    assert set_up_of(plain) == once and plain.status() == ""
    assert reply["hooks"] == ("git config" if git_version() >= (2, 54) else "the hooks folder")
    assert_carries(plain)


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/sh\nprintf "%s\\n" "$@" > .git/given; cat >> .git/given; test ! -e .git/refuse; exit\n',
        'printf "%s\\n" "$@" > .git/given; cat >> .git/given; test ! -e .git/refuse\n',
        '#!/bin/sh\n. "$(dirname "$0")/shared.sh"\n',
    ],
    ids=["plain", "no first line", "loads a neighbour"],
)
def test_a_hook_that_is_there_keeps_its_arguments_its_stdin_and_its_veto(plain, origin, script):
    plain.write(".git/hooks/pre-push", script, executable=True)
    plain.write(".git/hooks/shared.sh", 'printf "%s\\n" "$@" > .git/given; cat >> .git/given; test ! -e .git/refuse\n')
    plain.hyphae("init")
    before, head = plain.rev(), plain.commit()
    plain.save("a", task="t")
    refusal = plain.write(".git/refuse", "")
    plain.git("push", code=1)
    assert (origin.rev("main"), plain.rev()) == (before, head)
    refusal.unlink()
    plain.git("push")
    assert plain.read(".git/given") == f"origin\n{origin.url}\nrefs/heads/main {head} refs/heads/main {before}\n"
    assert ".hyphae/active/a.yaml" in origin.files("main")


@pytest.mark.slow
def test_one_script_linked_to_several_events(plain, assert_carries):
    plain.hook("post-checkout", 'basename "$0" >> .git/ran')
    for event in ("post-commit", "post-merge"):
        (plain.path / ".git/hooks" / event).symlink_to("post-checkout")
    plain.hyphae("init")
    plain.commit()
    assert_carries(plain)
    assert plain.read(".git/ran") == "post-commit\npost-merge\n"


@only_with_hook_files
@pytest.mark.parametrize("edit", ["{}cat > .git/given\n", "#!/bin/sh\ncat > .git/given\n{}"])
def test_lines_that_are_added_to_the_stub_run_and_are_never_dropped(work, edit):
    stub = work.path / ".git/hooks/pre-push"
    stub.write_text(edit.replace("{}", stub.read_text()))
    for command in ("init", "uninstall"):
        work.hyphae(command)
        head = work.commit()
        work.git("push")
        assert work.read(".git/given").startswith(f"refs/heads/main {head}")


@only_with_hook_files
def test_a_hook_that_the_user_deletes_does_not_come_back(plain):
    hook = plain.hook("pre-push", "exit 1")
    plain.hyphae("init")
    hook.unlink()
    kept = plain.hyphae("doctor", "--fix").stderr.split()[-1]
    plain.git("push")
    assert plain.read(kept).endswith("exit 1\n")


@pytest.mark.slow
@pytest.mark.parametrize("bare", [False, True])
def test_uninstall_leaves_all_as_it_was_and_keeps_the_data(world, origin, set_up_of, bare):
    clone = world.machine("work").clone(origin, None, *["--template="] * bare, init=None)
    if not bare:
        clone.hook("pre-push", "exit 0")
        clone.write(".git/info/exclude", "*.log")
        clone.write(".git/info/attributes", "*.png binary\r\n")
        clone.git("config", "hyphae.announce", "mine")
    before = set_up_of(clone)
    clone.hyphae("init")
    clone.save("a", task="t")
    clone.git("push")
    clone.hyphae("repos", "add", clone.machine.new_repo("other").path)
    clone.git("push", "origin", "HEAD:refs/heads/main", "--dry-run")
    assert clone.json("uninstall")["status"] == "uninstalled"
    assert set_up_of(clone) == before and clone.status() == ""
    assert (clone.path / ".hyphae/fruit.yaml").exists()
    clone.commit()
    assert "hyphae" not in clone.git("push").stderr
    assert clone.threads() == ["a"] and "Run: git hyphae init" in clone.hyphae("primordia").stderr


SIGNS = {
    "pull requests": lambda clone: clone.commit(message="Bump a version (#12)"),
    "other authors": lambda clone: clone.git(
        "commit", "--allow-empty", "-m", "Help", "--author", "Kim <k@example.com>"
    ),
    "a second remote": lambda clone: clone.git("remote", "add", "upstream", clone.machine.path / "theirs.git"),
}


@pytest.mark.slow
@pytest.mark.parametrize("sign", SIGNS)
def test_among_other_people_it_keeps_off_the_branches_unless_told_otherwise(plain, origin, sign):
    SIGNS[sign](plain)
    assert f"which get no commit, since this repo has {sign}.\n" in plain.in_process("init").stdout
    head = plain.rev()
    plain.save("a", task="t")
    plain.git("push")
    assert origin.rev("main") == head and plain.status() == ""

    assert "CI starts anew" in plain.in_process("init", "--in-repo").stdout
    assert plain.json("init")["setup"] == "in-repo"
    plain.git("push")
    assert ".hyphae/active/a.yaml" in origin.files("main")


@pytest.mark.slow
def test_own_tracked_threads_keep_the_set_up_and_a_colleagues_do_not(world, origin, work):
    work.save("a", task="t")
    work.git("push")
    assert work.run("sh", "-c", "git archive HEAD | tar -t").stdout == "README.md\n"
    work.commit(message="Bump a version (#12)")
    work.git("push")
    again = work.json("init")
    assert again["setup"] == "in-repo" and "hyphae adds no commit" in again["review"]
    for author, setup in (("Dev", "in-repo"), ("Kim", "side")):
        assert (
            world.machine(author, author, key=key_of(f"{author} 2")).clone(origin, init=None).json("init")["setup"]
            == setup
        )


def test_an_unreachable_remote_holds_nothing_up(plain):
    plain.git("remote", "set-url", "origin", plain.machine.path / "gone.git")
    assert "Could not fetch" in plain.hyphae("init").stderr
    assert plain.json("doctor")["status"] == "ok"


@pytest.mark.parametrize("arguments", [["--machine", ""], ["--home", "~/nowhere"], ["--side", "--in-repo"]])
def test_bad_arguments_change_nothing(plain, set_up_of, arguments):
    before = set_up_of(plain)
    failed = plain.hyphae("init", *arguments, code=None)
    assert failed.returncode and "\nhint: " in failed.stderr
    assert set_up_of(plain) == before and plain.machine.read(".agent-machine") == "work\n"


@pytest.mark.parametrize("link", [".hyphae", ".hyphae/active", ".hyphae/history", ".hyphae/knowledge"])
def test_a_pulled_symlink_is_not_followed(plain, origin, link):
    outside = [plain.machine.write(f"tool/{folder}/a.yaml", "task: Private\n") for folder in (".", "active", "history")]
    (plain.path / link).parent.mkdir(exist_ok=True)
    (plain.path / link).symlink_to(plain.machine.path / "tool")
    plain.git("add", "-A")
    plain.git("commit", "-qm", "Add a link")
    assert "symlink" in plain.hyphae("init", "--side").stderr
    plain.git("push")
    assert "Private" not in everything_in(origin) and all(path.exists() for path in outside)


def test_a_new_url_gets_work_only_once_init_has_confirmed_it(world, work):
    work.save("a", task="t")
    work.git("push")
    public = world.remote("public", empty=True)
    work.git("remote", "set-url", "origin", public.url)
    assert "git hyphae init" in [finding["fix"] for finding in work.json("doctor", code=1)["findings"]]
    assert "Your work went to" in work.hyphae("init").stderr
    work.save("b", task="t")
    work.git("push")
    assert public.own_refs() and ".hyphae/active/b.yaml" in public.files("main")


def test_a_pulled_symlink_among_lefthooks_files_is_not_followed(plain):
    script = plain.machine.write("outside/pre-push/hyphae.sh", "mine\n")
    (plain.path / ".lefthook-local").symlink_to(script.parents[1])
    (plain.path / "lefthook-local.yml").symlink_to(".git/info/exclude")
    plain.hook("pre-push", "call_lefthook() { :; }")
    plain.hyphae("init")
    assert script.read_text() == "mine\n" and "pre-push" not in plain.read(".git/info/exclude")
    assert "/.hyphae/fruit.yaml" in plain.read(".git/info/exclude")
