"""What the three people did, kept apart from hyphae, and the checks against it."""

import re
from datetime import datetime

import yaml

LINE = re.compile(r"line-\d+-\w+")


class Ledger:
    def __init__(self):
        self.lines = {}  # each line that nobody took out, and its thread or node
        self.acts = {}  # each thread's saves and closings: the time, and whether it is open afterwards
        self.nodes = []
        self.commits = {}  # each subject of the user's, and the file and text that the commit adds
        self.saved = 0

    def wrote(self, owner, line):
        self.lines[line] = owner
        self.saved += 1

    def removed(self, lines):
        for line in lines:
            self.lines.pop(line, None)

    def acted(self, name, time, *, is_open):
        self.acts.setdefault(name, []).append((datetime.fromisoformat(time), is_open))

    def open_threads(self):
        """The latest act decides, and a closing wins a tie."""
        latest = {name: max(acts, key=lambda act: (act[0], not act[1])) for name, acts in self.acts.items()}
        return sorted(name for name, (_, is_open) in latest.items() if is_open)

    def check_lines(self, folder):
        """Each line is in a file of the thread or node that it was saved to."""
        found = set()
        for path in folder.glob("*/*.yaml"):
            if path.parent.name in ("active", "history", "knowledge"):
                record = yaml.safe_load(text := path.read_text("utf-8"))
                found |= {(line, record.get("thread_name") or record["id"]) for line in LINE.findall(text)}
        lost = sorted(set(self.lines.items()) - found)
        assert not lost, f"saved lines are lost: {lost}"

    def check_commits(self, clone, *, holds_store):
        """The user's commits add what they added, and hyphae's touch nothing but the store."""
        seen = set()
        options = ("--no-merges", "--no-renames", "--name-only", "--format=%x00%s")
        for entry in clone.out("-c", "core.quotePath=false", "log", *options).split("\0")[1:]:
            subject, *files = filter(None, entry.split("\n"))
            theirs = [file for file in files if not file.startswith(".hyphae/")]
            assert holds_store or theirs == files, f"'{subject}' puts the store on a branch"
            # A rebase may replay a commit whose files the branch has already.
            expected = sorted(self.commits.get(subject, {}))
            assert subject == "Begin" or theirs in (expected, []), f"'{subject}' changes {theirs}, not {expected}"
            if theirs:
                seen.add(subject)
        assert not set(self.commits) - seen, f"the user's commits are lost: {set(self.commits) - seen}"
        for files in self.commits.values():
            for file, text in files.items():
                assert clone.read(file) == text, f"{file} has changed"
