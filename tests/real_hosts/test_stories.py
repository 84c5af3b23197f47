"""The hand-over with nothing typed, from each real host to another one."""

import json

import pytest
from real_hosts.drivers import Claude, Codex, Gemini
from support.agent_sessions import wait_for_sender

pytestmark = pytest.mark.slow
PROMPT = "Add a discount to the cart. Never use floats for money."
REPLY = "The discount is in, but the check still wants 8.99."


@pytest.mark.parametrize(("First", "Second"), [(Claude, Codex), (Codex, Gemini), (Gemini, Claude)])
def test_the_lid_closes_and_another_host_goes_on(world, origin, First, Second):
    desk, laptop = (world.machine(name).clone(origin, init=("--auto", "--code")) for name in ("desk", "laptop"))
    first, second = First(desk).set_up(), Second(laptop).set_up(allowing=["hyphae_arrive", "hyphae_sporulate"])

    desk.git("switch", "-qc", "discount")
    desk.write("check.sh", "echo expected 8.99; exit 3\n")
    first.turn(PROMPT, first.write("cart.py", "DISCOUNT = 10\n"), first.shell("sh check.sh"), {"say": REPLY})
    wait_for_sender(desk)
    assert desk.json("doctor", code=None)["captures"][0]["host"] == First.name

    arrive, save = second.hyphae("hyphae_arrive"), second.hyphae("hyphae_sporulate", thread_name="cart", task="Cart")
    before, after, _ = second.turn("go on", arrive, save, {"say": "Going on."})
    assert "🌿 [hyphae]" in before and "Add a discount to the cart" in before and REPLY not in before
    assert (laptop.out("branch", "--show-current"), laptop.read("cart.py")) == ("discount", "DISCOUNT = 10\n")
    assert all(words in after for words in (PROMPT, REPLY, "exit 3", "expected 8.99"))
    [session] = json.loads(laptop.read(".git/hyphae/sessions.json"))
    assert laptop.capsule("cart")["session_id"] == session and len(session) == 36  # the host's own id

    (laptop.path / ".git/hyphae/send.wanted").unlink(missing_ok=True)  # no sender outlives the test
    wait_for_sender(laptop)


def test_codex_in_its_sandbox_is_pointed_to_the_tool(work):
    codex = Codex(work).set_up()
    assert "/hooks" not in work.hyphae("doctor", code=None).stdout
    _, after = codex.turn("Save", codex.shell("git hyphae sporulate cart --task Cart"), {"say": "No luck."})
    assert "Use the MCP tool hyphae_sporulate" in after


def test_claudes_shell_sees_a_germination_and_its_reminder_is_no_block(work):
    work.save("cart", task="Cart")
    claude = Claude(work).set_up("--remind", allowing=["hyphae_germinate"])
    show = claude.shell('echo "tag: $HYPHAE_GERMINATED"')
    steps = [show, claude.hyphae("hyphae_germinate", thread_name="cart"), show, claude.write("cart.py", "")]
    last = claude.turn("Resume", *steps, {"say": "Edited."}, {"say": "Nothing to save."})[-1]
    assert last.index("tag: false") < last.index("tag: true")
    assert "A reminder, not an error" in last and "Stop hook feedback" not in last
