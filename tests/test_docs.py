"""The manual is true: its commands run and print what it shows, and its links lead somewhere.

In a `console` block, a line such as `desk$ git pull` runs on that machine, in its clone of the project. Each line
below it must be part of what the command prints; `…` stands for any text, as does a commit id or a date. A step that
the reader need not see stands in a comment: `<!-- desk$ echo x > file -->`.
"""

import re
import runpy
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
GUIDES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
SESSION = re.compile(r"^```console\n(.*?)^```|^<!-- (\w+\$ .*?) -->$", re.MULTILINE | re.DOTALL)
PROMPT = re.compile(r"(desk|laptop)\$ (.*)")
VARIES = re.compile(r"…|\b[0-9a-f]{7,12}\b|\d{4}-\d\d-\d\d")
MOST_WORDS = 13_000


def steps_of(page):
    """Each command as (machine, command, the lines that it must print)."""
    steps = []
    for shown, hidden in SESSION.findall(page.read_text("utf-8")):
        for line in (shown or hidden).splitlines():
            if typed := PROMPT.fullmatch(line):
                steps.append((*typed.groups(), []))
            elif line.strip():
                steps[-1][2].append(line.strip())
    return steps


def is_printed(line, output):
    return re.search(".*".join(map(re.escape, VARIES.split(line))), output) is not None


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in GUIDES if steps_of(page)], ids=lambda page: page.name)
def test_every_command_of_a_guide_runs_and_prints_what_is_shown(world, page):
    shop, notes, clones = world.remote("shop"), world.remote("notes"), {}
    for name in ("desk", "laptop"):
        machine = world.machine(name)
        machine.git("config", "--global", f"url.{notes.url}.insteadOf", "git@example.com:me/notes.git")
        clones[name] = machine.clone(shop, init=None)
    for machine, command, lines in steps_of(page):
        may_fail = any(line.startswith("error:") for line in lines) or "# exits 1" in command
        output = clones[machine].run("sh", "-c", f"exec 2>&1; {command}", code=1 if may_fail else 0).stdout
        assert [line for line in lines if not is_printed(line, output)] == [], f"{machine}$ {command}\n{output}"


def test_a_line_that_is_not_printed_is_noticed():
    assert is_printed("HEAD moved to 1a2b3c4, … on top", "HEAD moved to 99ffee0, hyphae's commit on top")
    assert not is_printed("HEAD moved to 1a2b3c4, … on top", "HEAD stays")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_names_every_page():
    broken, from_readme = [], set()
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
            path, _, anchor = link.partition("#")
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {link}")
            if page.name == "README.md":
                from_readme.add(target)
    assert broken == [] and set(PAGES[1:]) - from_readme == set()


def test_the_guides_stay_short():
    assert sum(len(page.read_text("utf-8").split()) for page in GUIDES) < MOST_WORDS / 2


@pytest.mark.slow
def test_the_picture_is_of_the_demo_as_it_runs_today():
    drawing = runpy.run_path(str(CHECKOUT / "docs/draw_demo.py"))
    stored = drawing["PICTURE"].read_text("utf-8")
    assert VARIES.sub("", drawing["draw"]()) == VARIES.sub("", stored), "run: python docs/draw_demo.py"
