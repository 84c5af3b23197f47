"""Two machines with different folders and four repos, through a week in each set-up."""

import pytest
from support.repos import (
    LINES,
    TOKEN,
    by_name,
    everything_with_the_key,
    listed,
    picture,
    push_from_elsewhere,
    start_a_rebase,
    statuses,
)
from world import HEADLINE, STATE_REF

FOLDERS = {
    "work": {"app": "app", "lib": "lib", "site": "site", "notes": "notes"},
    "personal": {"app": "code/web app", "lib": "code/vendor/library", "site": "www", "notes": "Documents/private"},
}


def arrive(world, name, remotes, setup):
    machine, folders = world.machine(name), FOLDERS[name]
    app = machine.clone(remotes["app"], folders["app"], init=None)
    others = [listed(app, remotes[repo], folders[repo]) for repo in ("lib", "site", "notes")]
    app.hyphae("init", *{"in-repo": (), "side": ("--side",), "home": ("--home", others[-1].path)}[setup])
    return app, *others


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["in-repo", "side", "home"])
def test_a_week(world, setup):
    remotes = {name: world.remote(name) for name in FOLDERS["work"]}
    store = remotes["notes" if setup == "home" else "app"]
    push_from_elsewhere(world, remotes["lib"], "parser.py", LINES)
    work = app, lib, site, _ = arrive(world, "work", remotes, setup)
    personal = app2, lib2, site2, _ = arrive(world, "personal", remotes, setup)
    app2.git("config", "--global", "pull.rebase", "true")

    # Monday: a plain push and a plain pull, with commits left behind in lib.
    app.save("retry", task="Retry webhooks", decisions="Monday")
    app.commit("queue.py")
    lib.commit("a.py")
    lib.commit("b.py")
    assert app.json("fruit", "--priorities", "Retry first")["warnings"] == [
        "app: 1 commit on main exists only on this machine",
        "lib: 2 commits on main exist only on this machine",
    ]
    app.git("push")
    told = app2.git("pull").stderr
    assert HEADLINE.format(1) in told and "lib: 2 commits on main exist only on work" in told
    menu = app2.json("germinate")
    assert menu["priorities"] == "Retry first"
    assert {name: repo["local_path"][2:] for name, repo in by_name(menu["repos"]).items()} == FOLDERS["personal"]

    # Tuesday: both write to the thread, and one cannot reach the site's remote.
    app2.save("retry", "--append", decisions="Tuesday at home")
    app2.save("docs", task="Write the docs")
    site2.commit("index.html", "personal\n")
    site2.git("remote", "set-url", "origin", world.root / "unplugged")
    reply = app2.json("sync", code=1)
    assert statuses(reply) == {"web app": "synced", "library": "synced", "www": "offline", "private": "synced"}
    site2.git("remote", "set-url", "origin", remotes["site"].url)
    app.save("retry", "--append", decisions="Tuesday at work")
    site.commit("index.html", "work\n")
    assert "from another machine" in app.json("sync")["announcement"]
    assert all(clone.in_sync() for clone in work)

    # Wednesday: the site conflicts and is left alone, while lib fast-forwards.
    pulled = statuses(app2.json("germinate", "--pull"))
    assert (pulled["lib"], pulled["site"]) == ("pulled", "diverged")
    before = picture(site2)
    assert statuses(app2.json("sync", code=1))["www"] == "conflict"
    assert picture(site2) == before
    site2.git("reset", "-q", "--hard", "@{upstream}")

    # Thursday: unfinished work is named, and made again on the other machine, on a base that has moved.
    lib.write("parser.py", LINES.replace("line 5\n", "five\n"))
    lib.write(".env", f"TOKEN={TOKEN}\n")
    assert by_name(app.json("sync")["results"])["lib"]["uncommitted"] == [".env", "parser.py"]
    push_from_elsewhere(world, remotes["lib"], "parser.py", LINES.replace("line 7\n", "seven\n"))
    app2.hyphae("sync")
    lib2.write("parser.py", lib2.read("parser.py").replace("line 5\n", "five\n"))
    app2.hyphae("senescence", "docs", "--summary", "Written")
    app2.hyphae("sync", "--commit-all")
    assert "five\nline 6\nseven\n" in remotes["lib"].out("show", "main:parser.py")

    # Friday: old edits block lib, the site is half way through a rebase, and a colleague wins a race.
    start_a_rebase(site)
    rival = world.host.clone(remotes["app"], "rival", init=None)
    rival.commit("rival.py")
    app.git("config", "remote.origin.receivepack", f"git -C '{rival.path}' push -q 2>/dev/null; git receive-pack")
    app.commit("friday.py")
    reply = app.json("sync", code=1)
    assert statuses(reply) == {"app": "synced", "lib": "blocked", "site": "in_progress", "notes": "synced"}
    assert {"rival.py", "friday.py"} <= set(remotes["app"].files("main"))
    site.git("rebase", "--abort")
    site.git("branch", "-D", "onto")
    lib.git("checkout", "parser.py")
    lib.run("rm", ".env")
    site.git("switch", "-q", "-c", "wip")
    assert statuses(app.json("sync", code=1))["site"] == "no_upstream"
    site.git("switch", "-q", "main")

    # The weekend: all is level, and no word was lost.
    for clone in (app, app2):
        reply = clone.json("sync")
        assert reply["warnings"] == []
        assert (clone.threads(), clone.threads("--closed")) == (["retry"], ["docs"])
        decisions = clone.thread("retry")["decisions"].splitlines()
        assert sorted(decisions) == ["Monday", "Tuesday at home", "Tuesday at work"]
    assert [clone.rev() for clone in work] == [clone.rev() for clone in personal]
    assert all(clone.in_sync() for clone in (*work, *personal))
    assert TOKEN not in everything_with_the_key(store)
    assert [remote for remote in remotes.values() if remote.own_refs()] == [store]
    assert bool(store.rev(STATE_REF)) == (setup == "side")
    with_commits = [remote for remote in remotes.values() if "chore(hyphae)" in remote.out("log", "--branches")]
    assert with_commits == ([] if setup == "side" else [store])
