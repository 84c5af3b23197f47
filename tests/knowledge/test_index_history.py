"""Whatever happened to a store, the index that followed along answers as one built afresh."""

import random
import shutil

import pytest

WORDS = ["retry", "queue", "café", "连接池", "C++", "cache"]
STEPS = 25


def answers(desk):
    context = desk.context("--budget", "100000")
    return (
        [desk.hits(word, "--limit", "99") for word in WORDS[:3]],
        context["facts"],
        desk.json("know", "walk")["edges"],
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_an_updated_index_equals_a_fresh_one(app, seed):
    chance, trees = random.Random(seed), [app]
    for step in range(STEPS):
        desk, title = chance.choice(trees), " ".join(chance.choices(WORDS, k=3))
        known = [node["id"] for node in desk.json("know", "walk")["nodes"][1:]]
        match chance.choice(["add", "add", "update", "delete", "edit", "commit", "reset", "branch", "tree", "remove"]):
            case "update" if known:
                desk.add(title, "--id", chance.choice(known), "--relate", f"uses:{chance.choice(known)}")
            case "delete" if known:
                desk.json("know", "delete", chance.choice(known))
            case "edit":
                desk.type_node(f"typed{chance.randrange(3)}", title)
            case "commit" if desk.status():
                desk.commit_all()
            case "reset":
                desk.git("reset", "-q", "--hard", chance.choice(desk.out("rev-list", "--all").split()))
            case "branch":
                desk.git("branch", f"kept{step}")
            case "tree":
                trees.append(app.work_tree(f"tree{step}"))
            case "remove" if trees[1:]:
                app.git("worktree", "remove", "--force", trees.pop().path)
            case _:
                node_id = desk.add(title)
                assert app.show(node_id)["title"] == title
        if step % 5 == 4:
            reader = chance.choice(trees)
            followed = answers(reader)
            shutil.rmtree(app.path / ".git/hyphae/cache")
            assert answers(reader) == followed
