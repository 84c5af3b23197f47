"""What people say, and the command that each phrase means. Help, the MCP tools and the command line share this."""

PHRASES = {
    "leave": ("I'm leaving", "hand over", "I'm done for the day", "switching machines"),
    "arrive": ("go on", "bring my work here", "pick up where I left off"),
    "status": ("what is waiting for me?", "can I walk away?"),
    "sporulate": ("save where I am", "package this"),
    "germinate": ("resume",),
    "primordia": ("what's active?", "what's forming?"),
    "senescence": ("close THREAD", "that's shipped"),
    "help": ("what can hyphae do?", "hyphae commands"),
    "sync": ("sync",),
}
ALIASES = {
    "save": "sporulate",
    "snapshot": "fruit",
    "resume": "germinate",
    "list": "primordia",
    "close": "senescence",
}
# The MCP tool that does a command's job.
TOOLS = {
    **{name: f"hyphae_{name}" for name in (*ALIASES.values(), "leave", "arrive", "status", "sync")},
    "apply": "hyphae_apply_patch",
    "know add": "intelligence_upsert",
    "know search": "intelligence_search",
    "know context": "intelligence_get_context",
}


def in_plain_words(hint: str) -> str:
    """A hint with each command under its plain name: `git hyphae resume` for `git hyphae germinate`."""
    for alias, command in ALIASES.items():
        hint = hint.replace(f"git hyphae {command}", f"git hyphae {alias}")
    return hint


def read_phrase(words: list[str]) -> list[str] | None:
    """The command line that `words` mean, if they start with a phrase, quoted as one word or not."""
    for command, phrases in PHRASES.items():
        for wanted in map(_plain, phrases):
            for count in range(1, min(len(words), wanted.count(" ") + 1) + 1):
                if _plain(" ".join(words[:count])) == wanted and wanted != "close thread":
                    return [command, *words[count:]]
    verb, _, name = words[0].strip().partition(" ") if words else ("", "", "")
    return ["senescence", name.strip(), *words[1:]] if verb.lower() == "close" and name else None


def _plain(text: str) -> str:
    return " ".join(text.lower().translate({ord(mark): "" for mark in "'’?!.,"}).split())
