"""Run Kingfisher offline, and make up a token for each of the formats that it knows."""

import json
import random
import re
import shutil
import string
import subprocess
import warnings
from pathlib import Path
from re import _parser

NO_SECRETS = re.compile(r"-id\b|username|host|url|endpoint|public")
CATEGORIES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_WORD": string.ascii_letters + string.digits + "_"}


def flagged_by_kingfisher(folder):
    """The files in which it finds anything; None when it is not installed."""
    if not (program := shutil.which("kingfisher")):
        return None
    options = ["--no-validate", "--no-update-check", "--no-dedup", "--git-history", "none", "--format", "jsonl"]
    done = subprocess.run([program, "scan", folder, *options], capture_output=True, text=True, check=False)
    assert done.returncode in (0, 200), done.stderr  # 200 says that it found something
    entries = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return {Path(entry["finding"]["path"]) for entry in entries if "finding" in entry}


def bare_tokens(program):
    """One value for each rule that finds a token by its form alone, with no provider's name beside it."""
    command = [program, "rules", "list", "--no-update-check", "--format", "json"]
    rules = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    chance, tokens = random.Random(1), []
    for rule in rules:
        if not rule.get("visible", True) or NO_SECRETS.search(rule["id"]):
            continue
        pattern = rule["pattern"].replace("[:alnum:]", "a-zA-Z0-9").replace("\\z", "")
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = _parser.parse(pattern.replace("(?i)", ""))
        except re.error:  # a syntax that only Rust has
            continue
        before, found, rest = _draw(parsed, chance, "(?i)" in pattern).partition("«")
        if found and not before.strip(" \"'`=:") and " " not in (token := rest.partition("»")[0]):
            tokens.append(token)
    return tokens


def _draw(parsed, chance, any_case):
    """A text that the pattern matches, with « » around its first group."""
    text = ""
    for operation, argument in ((str(operation), argument) for operation, argument in parsed):
        if operation == "LITERAL":
            text += chr(argument)
        elif operation == "IN":
            letters = " " if str(argument[0][0]) == "NEGATE" else "".join(_members(*item) for item in argument)
            text += chance.choice(sorted(set(letters + letters.upper() if any_case and "z" in letters else letters)))
        elif operation == "SUBPATTERN":
            group, added, removed, inner = argument
            drawn = _draw(inner, chance, (any_case or bool(added & re.I)) and not removed & re.I)
            text += f"«{drawn}»" if group == 1 else drawn
        elif operation == "BRANCH":
            text += _draw(chance.choice(argument[1]), chance, any_case)
        elif operation.endswith("REPEAT"):
            least, most, inner = argument
            count = least and chance.randint(least, min(most, least + 20))
            text += "".join(_draw(inner, chance, any_case) for _ in range(count))
        elif operation in ("ANY", "NOT_LITERAL"):
            text += " "
    return text


def _members(kind, value):
    if str(kind) == "RANGE":
        return "".join(map(chr, range(value[0], value[1] + 1)))
    return chr(value) if str(kind) == "LITERAL" else CATEGORIES.get(str(value), " ")
