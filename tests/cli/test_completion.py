"""Tab in the real shells, after `hyphae` and after `git hyphae`."""

from pathlib import Path

import pytest

GIT_COMPLETION = Path("/usr/share/bash-completion/completions/git")
CASES = {"germ": "germinate", "sporulate --next": "--next-steps", "resume Café": "Café menu", "know sea": "search"}
START = {
    "bash": f'PS1="ready> "; . {GIT_COMPLETION}; eval "$(git hyphae completion bash)"',
    "zsh": 'PS1="ready> "; autoload -U compinit; compinit -u -D; eval "$(git hyphae completion zsh)"',
}


@pytest.fixture
def clone(work):
    work.save("Café menu", task="t")
    return work


@pytest.mark.parametrize("program", ["hyphae", "git hyphae"])
@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_bash_and_zsh(clone, need, at_terminal, shell, program):
    if shell == "bash" and not GIT_COMPLETION.exists():
        need("git's completion for bash")
    clone.machine.write(f".{shell}rc", START[shell])
    # Ctrl-A goes to the start of the completed line, where printf then shows each word of it.
    keys = [f"{program} {typed}\t\x01printf '<%s>' \n" for typed in CASES]
    awaited = ["ready> ", *(f"<{word}>" for word in CASES.values())]
    shown = at_terminal(clone, need(shell), "-i", answers=zip(awaited, [*keys, "exit\n"], strict=True))
    assert all(f"<{word}>" in shown for word in CASES.values())


@pytest.mark.parametrize("program", ["hyphae", "git hyphae"])
def test_fish(clone, need, program):
    asked = "; ".join(f"complete -C '{program} {typed}'" for typed in CASES)
    offered = clone.run(need("fish"), "-c", f"git hyphae completion fish | source; {asked}").stdout
    assert offered.splitlines() == list(CASES.values())
