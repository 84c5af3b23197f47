import re
from pathlib import Path

import pytest
from world import BIN

from hyphae.cli.commands import HIDDEN, MODULES, SECTIONS
from hyphae.cli.manual import entries, pages
from hyphae.phrases import PHRASES

CHECKOUT = Path(__file__).parents[2]


def test_the_man_page_and_the_reference_are_current():
    stale = [path.name for path, text in pages(CHECKOUT).items() if path.read_text("utf-8") != text]
    assert not stale, "run: python -m hyphae.cli.manual"


def test_every_command_and_option_is_explained():
    for entry in (entry for names in SECTIONS.values() for entry in entries(names)):
        assert entry.paragraphs[0].endswith(".") and all(entry.options.values()), entry.name


def test_help_has_every_command_and_phrase(world):
    reply = world.host.json("help", "--all")
    assert [entry["command"] for entry in reply["commands"]] == list(MODULES)
    assert all(phrase in reply["text"] for phrases in PHRASES.values() for phrase in phrases)
    assert [name for name in MODULES if not re.search(rf"^  (\w+ \()?{name}\b", reply["text"], re.MULTILINE)] == list(
        HIDDEN
    )


def test_plain_help_fits_one_screen(world):
    text = world.host.hyphae("help").stdout
    assert world.host.hyphae().stdout == world.host.hyphae("-h").stdout == text and "help --all" in text
    assert len(text.splitlines()) < 24 and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("topic", ["germinate", "resume", "Resume!"])
def test_help_on_a_command_or_a_phrase(world, topic):
    assert world.host.hyphae("help", topic).stdout.startswith("Usage: git hyphae germinate [OPTIONS] [NAME]...")


@pytest.mark.parametrize("words", [["help", "hyphae"], ["hyphae", "--help"]])
def test_git_shows_the_man_page_that_init_places(world, origin, need, words):
    need("man")
    need("groff")
    machine = world.machine("work")
    (machine.path / ".local/bin").mkdir(parents=True)
    (machine.path / ".local/bin/git-hyphae").symlink_to(BIN / "git-hyphae")
    machine.env["PATH"] = f"{machine.path}/.local/bin:{Path(need('git')).parent}:/usr/bin:/bin"
    shown = machine.clone(origin).git(*words, env={"MANPAGER": "cat"})
    assert "GIT-HYPHAE(1)" in shown.stdout and "--next-steps" in shown.stdout and shown.stderr == ""
