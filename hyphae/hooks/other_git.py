"""The listener has met a git that it does not know, in a clone whose hooks are in the config.

A git before 2.54, such as one bundled with an editor, ignores those hooks. The listener is a file, so it still runs.
"""

from hyphae.git import remotes
from hyphae.git.push_under_way import PushArguments
from hyphae.git.repo import Repo
from hyphae.install.hooks.installing import adapt_to_this_git
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.travel.push import before_push


def meet_other_git(store: Store, pid: int) -> None:
    """Move the hooks to where this git finds them. If the process `pid` is a push, make up for its pre-push."""
    repo = store.here
    if not repo or not adapt_to_this_git(Store(repo, repo, report=store.report)):
        return
    store.report.notify("This git ignores hooks in the config, so hyphae's are now files, which every git runs.")
    words = process_table.arguments(pid)
    if "push" in words and "--no-verify" not in words and store.config.flag("hyphae.enabled", True):
        remote = _remote_of(repo, PushArguments(words[words.index("push") + 1 :]))
        # The branch has gone through already, so to pre-push this is a push with nothing left to send.
        before_push(store, remote, "", "")


def _remote_of(repo: Repo, asked: PushArguments) -> str:
    return asked.remote or remotes.push_remote(repo, repo.branch()) or "origin"
