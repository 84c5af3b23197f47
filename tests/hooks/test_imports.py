"""Imports are most of a hook's time, so one with little to do must load little."""

import json
import re

HEAVY = re.compile(
    r"click|yaml|nacl|pygit2|dataclasses|shutil|tempfile|hyphae\.(work\.manifest|conversation\.model|parcel\.outgoing)"
)
LIST_IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def heavy_imports(done):
    loaded = re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE)
    assert "hyphae.store.store" in loaded
    return list(filter(HEAVY.fullmatch, loaded))


def test_idle_hooks_without_consent_load_nothing_heavy(work):
    work.save("export", task="Export as CSV")
    for _ in range(2):
        work.git("push")
    work.commit()
    script = work.path / ".git/hyphae/hooks/common.sh"  # it starts Python without the environment's options
    script.write_text(script.read_text().replace("-X utf8", "-X utf8 -X importtime"))
    assert heavy_imports(work.git("push")) == []
    for hook, event in (("session-start", "SessionStart"), ("turn-end", "Stop")):
        given = json.dumps({"session_id": "one", "cwd": str(work.path), "hook_event_name": event})
        assert heavy_imports(work.hyphae(hook, stdin=given, env=LIST_IMPORTS)) == []
