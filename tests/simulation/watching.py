"""What hyphae must never do to a clone's refs, checked around each of its steps."""

import contextlib


def tracking_refs(clone):
    listed = clone.out("for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes")
    return dict(line.split(" ") for line in listed.splitlines() if "/HEAD " not in line)


@contextlib.contextmanager
def moving_only_tracking_refs_of(clone, branches):
    """Moving any other one would disarm `git push --force-with-lease`. `branches` is read when the step has ended."""
    before = tracking_refs(clone)
    yield
    after = tracking_refs(clone)
    moved = {ref for ref in before.keys() | after.keys() if before.get(ref) != after.get(ref)}
    unexpected = moved - {f"refs/remotes/origin/{branch}" for branch in branches}
    assert not unexpected, f"hyphae moved {sorted(unexpected)}, which it neither pushed nor took in"


def assert_still_dropped(remote, commits):
    """No branch of the remote holds a commit that a force-push took off it."""
    on_branches = set(remote.out("rev-list", "--branches").split())
    assert not on_branches & set(commits), f"dropped commits are back on the remote: {on_branches & set(commits)}"
