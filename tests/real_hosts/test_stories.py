"""Hand-overs between the real hosts, each against a scripted model."""

import json

import pytest
from real_hosts.drivers import Claude, Codex, Copilot, Gemini, Goose, OpenCode
from support.agent_sessions import wait_for_sender

pytestmark = pytest.mark.slow
PROMPT = "Add a discount to the cart. Never use floats for money."
REPLY = "The discount is in, but the check still wants 8.99."
LATER = [("Round the cents half up.", "They round half up now."), ("Show it on the receipt.", "It is on the receipt.")]


@pytest.fixture
def clones(world, origin):
    desk, laptop = (world.machine(name).clone(origin, init=("--auto", "--code")) for name in ("desk", "laptop"))
    desk.git("switch", "-qc", "discount")
    desk.write("check.sh", "echo expected 8.99; exit 3\n")
    desk.write("step.sh", 'echo "STEP = $1" >> cart.py\n')
    yield desk, laptop
    for clone in (desk, laptop):
        wait_for_sender(clone)  # no sender outlives the test


def first_turn(host):
    """Then the lid closes."""
    host.turn(PROMPT, host.write("cart.py", "DISCOUNT = 10\n"), host.shell("sh check.sh"), {"say": REPLY})
    wait_for_sender(host.clone)


def turns_of(clone):
    return [(turn["host"], turn["user"], turn["agent"]) for turn in clone.json("conversation")["turns"]]


def assert_holds_once_in_order(request, texts):
    assert [request.count(text) for text in texts] == [1] * len(texts), texts
    assert sorted(texts, key=request.index) == texts


@pytest.mark.parametrize(
    ("First", "Second"), [(Claude, Codex), (Codex, Gemini), (Gemini, OpenCode), (OpenCode, Claude)]
)
def test_a_conversation_goes_to_another_host_and_machine_and_comes_back(clones, First, Second):
    desk, laptop = clones
    first, second = First(desk).set_up(), Second(laptop).set_up()
    first_turn(first)

    said, code = [PROMPT, REPLY], "DISCOUNT = 10\n"
    for number, (host, (prompt, reply)) in enumerate(zip((second, first), LATER, strict=True)):
        host.prepare_to_continue()
        assert (host.clone.out("branch", "--show-current"), host.clone.read("cart.py")) == ("discount", code)
        before, _ = host.go_on(prompt, host.shell(f"sh step.sh {number}"), {"say": reply})
        assert_holds_once_in_order(before, [*said, prompt])
        assert "expected 8.99" in before
        wait_for_sender(host.clone)
        said, code = [*said, prompt, reply], f"{code}STEP = {number}\n"

    laptop.hyphae("arrive")
    expected = [(First.name, PROMPT, REPLY), (Second.name, *LATER[0]), (First.name, *LATER[1])]
    assert (turns_of(desk), turns_of(laptop), laptop.read("cart.py")) == (expected, expected, code)


@pytest.mark.parametrize(("First", "Second"), [(Goose, Copilot), (Copilot, Goose)])
def test_a_host_with_no_session_to_write_keeps_its_turns_and_starts_with_the_brief(clones, First, Second):
    desk, laptop = clones
    first, second = First(desk).set_up(), Second(laptop).set_up()
    first_turn(first)
    assert turns_of(desk) == [(First.name, PROMPT, REPLY)]

    second.prepare_to_continue()
    save = second.hyphae("hyphae_sporulate", thread_name="cart", task="Cart")
    read = second.shell("cat .git/hyphae/briefs/*.md")
    before, after, _ = second.go_on("", read, save, {"say": "The check fails."})
    assert ".git/hyphae/briefs/" in before and REPLY not in " ".join(second.command)
    assert all(words in after for words in (PROMPT, REPLY, "sh check.sh"))
    assert (laptop.read("cart.py"), laptop.capsule("cart")["task"]) == ("DISCOUNT = 10\n", "Cart")
    assert [user for _, user, _ in turns_of(laptop) if user] == [PROMPT]  # the brief is not taken for the user's words


@pytest.mark.parametrize("Host", [Claude, Codex, Gemini, OpenCode, Copilot, Goose])
def test_a_turn_that_ends_at_a_usage_limit_is_sent(clones, Host):
    desk, laptop = clones
    host = Host(desk).set_up()
    host.turn(PROMPT, host.write("cart.py", "DISCOUNT = 10\n"), *[{"fail": 400}] * 10, code=None)
    wait_for_sender(desk)
    assert PROMPT in laptop.json("arrive")["brief"] and laptop.read("cart.py") == "DISCOUNT = 10\n"


@pytest.mark.parametrize(("First", "Second"), [(Claude, Codex), (Codex, Gemini), (Gemini, Claude)])
def test_an_agent_that_is_told_to_go_on_arrives_by_itself(clones, First, Second):
    desk, laptop = clones
    first, second = First(desk).set_up(), Second(laptop).set_up(allowing=["hyphae_arrive", "hyphae_sporulate"])
    first_turn(first)
    assert desk.json("doctor", code=None)["captures"][0]["host"] == First.name

    arrive, save = second.hyphae("hyphae_arrive"), second.hyphae("hyphae_sporulate", thread_name="cart", task="Cart")
    before, after, _ = second.turn("go on", arrive, save, {"say": "Going on."})
    assert "🌿 [hyphae]" in before and "Add a discount to the cart" in before and REPLY not in before
    assert (laptop.out("branch", "--show-current"), laptop.read("cart.py")) == ("discount", "DISCOUNT = 10\n")
    assert all(words in after for words in (PROMPT, REPLY, "exit 3", "expected 8.99"))
    [session] = json.loads(laptop.read(".git/hyphae/sessions.json"))
    assert laptop.capsule("cart")["session_id"] == session and len(session) == 36  # the host's own id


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


def test_opencodes_plugin_reports_to_dos_a_subagent_and_a_refusal(clones):
    desk, _ = clones
    opencode = OpenCode(desk).set_up()
    opencode.merge_settings(".config/opencode/opencode.json", permission={"bash": {"*": "allow", "rm *": "ask"}})
    todos = {"tool": "todowrite", "input": {"todos": [{"content": "Round", "status": "pending", "priority": "high"}]}}
    task = {"tool": "task", "input": {"description": "Check", "prompt": "Check the totals", "subagent_type": "general"}}
    subagent = [opencode.write("totals.py", ""), opencode.shell("sh check.sh"), {"say": "One cent is missing."}]
    opencode.turn(PROMPT, todos, task, *subagent, opencode.shell("rm prices.csv"), code=None)  # nobody can approve
    [(_, user, agent)] = turns_of(desk)
    assert (user, agent) == (f"{PROMPT}\n\nRefused rm prices.csv.", "[findings] One cent is missing.")
    shown = desk.in_process("conversation", "--turns", "1-1").stdout
    assert all(words in shown for words in ("Round", "totals.py", "expected 8.99"))
