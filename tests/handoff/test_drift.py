def drift(clone, name="retry"):
    result = clone.json("germinate", name, "--no-fetch")
    assert all(note in result["brief"] for note in result["drift"]["notes"])
    return result["drift"]


def test_a_hand_over_alone_is_no_drift(arrived):
    assert not any(drift(arrived).values())


def test_commits_and_files_since(work):
    for name in ("queue.py", "old name.py", "same.py", "lib/a.py", "lib/b.py", "Makefile"):
        work.write(name, "first")
    work.git("add", ".")
    work.git("commit", "-m", "Add files")
    files = f"- `queue.py`: the worker\n- old name.py (old)\nsame.py:12, {work.path}/lib, Makefile - builds, never.py"
    work.save("retry", task="Retry", relevant_files=f"{files}\nsee the design notes, none, ../outside.py, /x.py, *.md")
    work.commit("queue.py", message="Back off")
    work.git("rm", "-q", "old name.py", "lib/a.py", "Makefile")
    work.git("commit", "-m", "Drop files")
    work.write("lib/b.py", "uncommitted")
    found = drift(work)
    assert found["commits_since"] == 2
    assert [line.partition(" ")[2] for line in found["commits"]] == ["Drop files", "Back off"]
    assert found["changed_files"] == ["lib/b.py", "queue.py"]
    assert found["missing_files"] == ["Makefile", "lib/a.py", "old name.py", "never.py"]


def test_long_lists_give_their_true_count(work):
    work.save("retry", task="Retry", relevant_files="src")
    for number in range(30):
        work.write(f"src/{number}.py", "new")
    work.git("add", "src")
    assert drift(work)["notes"][0].endswith(" and 25 more")


def test_another_branch(work):
    work.save("retry", task="Retry")
    work.git("switch", "-c", "other")
    found = drift(work)
    assert found["branch_changed"] and found["notes"] == ["It was saved on branch main; other is checked out here."]


def test_a_thread_on_a_branch_that_is_only_fetched(work, personal):
    work.git("switch", "-c", "feature")
    work.save("retry", task="Retry")
    work.hyphae("push", "-u", "origin", "feature")
    personal.git("fetch")
    found = drift(personal)
    assert found["switch_to"] == "feature" and "git switch feature" in found["notes"][0]


def test_a_commit_that_never_came_and_files_left_over_there(world, origin):
    work, personal = (world.machine(name).clone(origin, init=["--side"]) for name in ("work", "personal"))
    commit = work.commit()
    work.write("draft.py", "half done")
    work.save("retry", task="Retry")
    work.hyphae("push", "origin", "HEAD~:refs/heads/spare")
    personal.git("fetch")
    found = drift(personal)
    assert found["commit_missing"] and f"{commit[:10]} never reached this clone" in found["notes"][0]
    assert found["uncommitted_there"] == ["draft.py"]
    work.git("push")
    personal.git("fetch")
    found = drift(personal)
    assert not found["commit_missing"] and "not pulled yet" in found["notes"][0]


def test_a_capsules_commit_is_never_an_option(work):
    work.write(".hyphae/active/retry.yaml", "task: Retry\ncommit: --output=written\nrelevant_files: --output=written\n")
    assert not any(drift(work).values()) and not (work.path / "written").exists()
