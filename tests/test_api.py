import re
import sys
from pathlib import Path

import pytest
from world import HEADLINE

from hyphae.api import Hyphae, NotFoundError

PAGE = (Path(__file__).parents[1] / "docs/reference/api.md").read_text("utf-8")


def test_the_example_in_the_docs_runs(work):
    shown = work.run(sys.executable, "-c", PAGE.partition("```python")[2].partition("```")[0]).stdout
    assert shown.startswith("retry-queue False\n") and "Keep the queue in SQLite" in shown


def test_the_docs_name_every_method():
    methods = [re.findall(r"`(\w+)`", row.split("|")[2]) for row in PAGE.splitlines() if row.startswith("|")]
    assert {name for row in methods for name in row} == {name for name in vars(Hyphae) if name[0] != "_"}


def test_a_hand_over_from_outside_the_folder(world, origin, personal):
    clone = world.machine("work").clone(origin, init=None)
    hyphae = Hyphae(clone.path)
    with type(clone)(clone.machine.path, clone.machine).inside():
        assert hyphae.init()["setup"] == "in-repo"
        hyphae.sporulate("a", task="t")
        hyphae.project_register()
        node = hyphae.know_add(kind="fact", title="Retries back off")["id"]
        assert hyphae.push("origin", "main")["status"] == "pushed"
        assert hyphae.primordia() == clone.json("primordia")
        assert hyphae.doctor()["status"] == "ok"
        with pytest.raises(NotFoundError):
            hyphae.germinate("missing", fetch=False)
    assert HEADLINE.format(1) in personal.git("pull").stderr
    assert [hit["id"] for hit in personal.json("know", "search", "retry")["results"]] == [node]


def test_code_goes_over_and_is_asked_for_from_outside_any_repo(work, personal):
    with work.inside():
        assert Hyphae().init(code=True)["code"]
        work.write("half.py", "def retry(\n")
        assert Hyphae().leave()["status"] == "left"
    with personal.machine.inside():
        assert [row["branch"] for row in Hyphae().status()["waiting"]] == ["main"]
        assert Hyphae().arrive(everywhere=True)["status"] == "arrived"
        assert personal.read("half.py") == "def retry(\n"
        assert Hyphae(personal.path).forget("work")["status"] == "forgotten"
