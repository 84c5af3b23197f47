"""What follows every save: a commit for those who asked for one, or a warning."""

from __future__ import annotations

from hyphae.store.store import Store


def after_save(store: Store) -> None:
    """Commit at once for those who asked; warn those whose next pull an uncommitted capsule would stop."""
    repo = store.repo
    if not store.tracks_content:
        return
    if repo.config.flag("hyphae.commitonsave"):
        from hyphae.store.commit import commit_now

        with store.lock:  # HEAD is read and moved in one turn, or saves made together would trip over each other
            commit_now(store)
    elif store.commits_on_branch and not repo.head:
        store.report.notify("This repo has no commit yet. What you saved will travel with your first push.")
    elif store.commits_on_branch:
        from hyphae.git.remotes import pull_rebases

        if pull_rebases(repo, repo.branch()):
            store.report.notify(
                "Your pulls rebase, and an uncommitted capsule can stop one. Use git hyphae sync, "
                "or run: git config hyphae.commitOnSave true"
            )


def merging_command(store: Store) -> str:
    """What merges fetched threads with unsent ones. With a home, `sync` would push the project's commits as well."""
    return "git hyphae leave" if store.is_home else "git hyphae sync"
