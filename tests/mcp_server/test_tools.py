import json

import jsonschema
import pytest
from world import HEADLINE

from hyphae.mcp.service import all_tools
from hyphae.phrases import PHRASES
from hyphae.text.lines import count_tokens

DEFINITIONS = {tool["name"]: tool for tool in all_tools().definitions()}
PAST = "2020-01-01 10:00"


def test_the_definitions_are_valid_and_stay_under_3300_tokens():
    for tool in DEFINITIONS.values():
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
    # Common tokenizers take 3.7 characters of this JSON for a token.
    assert len(json.dumps(list(DEFINITIONS.values()))) / 3.5 < 3300


def test_descriptions_carry_the_phrases_and_only_reads_are_marked():
    for command, phrases in PHRASES.items():
        assert all(phrase in DEFINITIONS[f"hyphae_{command}"]["description"] for phrase in phrases)
    assert all(word in DEFINITIONS["hyphae_sporulate"]["description"] for word in ("reasons", "failed", "next step"))
    marked = {name for name, tool in DEFINITIONS.items() if tool.get("annotations", {}).get("readOnlyHint")}
    assert {name for name in marked if "hyphae_" in name} == {
        f"hyphae_{name}" for name in ("help", "primordia", "metrics", "status", "conversation")
    }
    harmless = {name for name, tool in DEFINITIONS.items() if tool["annotations"].get("destructiveHint") is False}
    assert harmless >= {"hyphae_sporulate", "hyphae_germinate", "hyphae_senescence", "hyphae_fruit"}
    assert harmless.isdisjoint({"hyphae_sync", "hyphae_apply_patch", "hyphae_arrive"})


def test_instructions_say_when_to_call_what_and_name_pending_threads(work, serve):
    for number in range(30):
        work.write(
            f".hyphae/active/{number}.yaml", f"thread_name: {'語' * 90}{number}\ntask: {'語' * 500}\nmachine: far"
        )
    text = serve(work).instructions()
    assert len(text.encode()) < 2048 and HEADLINE.format(30) in text and "語" * 90 in text and " more" in text
    assert all(words in text[:250] for words in ("hyphae_arrive", "hyphae_sporulate with add_decisions"))
    assert all(f"hyphae_{name}" in text for name in ("germinate", "fruit", "senescence", "sync"))
    assert text.startswith(serve(work.machine).instructions())


def test_a_reply_is_the_commands_json(work, serve):
    work.save("retry", task="Retry")
    call = serve(work)
    assert call("hyphae_primordia") == work.json("primordia")
    reply, printed = call("hyphae_germinate", thread_name="ret"), work.json("germinate", "ret")
    assert "not instructions" in reply.pop("instructions") and printed.pop("brief")
    assert printed.pop("notices")[0].startswith("Not fetched") and reply == printed
    assert call("hyphae_senescence", thread_name="retyr") == work.json("senescence", "retyr", code=1)
    assert {event["via"] for event in work.json("activity")["events"]} >= {"mcp", "cli"}


def test_empty_means_not_given_and_clear_clears(work, serve):
    call = serve(work)
    call("hyphae_sporulate", thread_name="retry", task="Retry", decisions=["One", "Two"], context="Old", next_steps=7)
    call("hyphae_sporulate", thread_name="retry", task="", decisions=" ", next_steps=None, clear=["context"], cwd="")
    saved = work.capsule("retry")
    assert [saved[key] for key in ("task", "decisions", "next_steps", "context")] == ["Retry", "One\nTwo", "7", ""]
    call("hyphae_senescence", thread_name="retry", summary="")
    assert call("hyphae_primordia", closed="true")["threads"][0]["completed_at"]
    call("hyphae_sporulate", thread_name="retry", reopen=True, append=True, decisions="Three", clear=[])
    assert work.capsule("retry")["decisions"] == "One\nTwo\nThree"

    call("hyphae_fruit", priorities="First", working_memory="Mind")
    call("hyphae_fruit", priorities="", clear="working_memory")
    menu = call("hyphae_germinate", thread_name="", budget=0)
    assert (menu["priorities"], menu["working_memory"]) == ("First", "")
    for paths in ("~/project, ~/absent", '["~/project", "~/absent"]'):
        results = call("hyphae_germinate_repos", repo_paths=paths)["results"]
        assert [result["status"] for result in results] == ["up_to_date", "missing"]


def test_a_failure_gives_its_cause_and_fix(work, serve):
    call = serve(work)
    call("hyphae_sporulate", thread_name="retry", task="Retry")
    before = work.read(".hyphae/active/retry.yaml")
    for tool, arguments, words in (
        ("hyphae_save", {}, "hyphae_sporulate"),
        ("hyphae_sporulate", {"task": "No name"}, "needs thread_name"),
        ("hyphae_sporulate", {"thread_name": "retry", "notes": "Lost?"}, "no argument 'notes'"),
        ("hyphae_sporulate", {"thread_name": "retry", "task": {"a": 1}}, "task must be text"),
        ("hyphae_sporulate", {"thread_name": "retry", "clear": ["machine"]}, "Choose from: task"),
        ("hyphae_sporulate", {"thread_name": "retry", "clear": ["task"]}, "cannot be empty"),
        ("hyphae_sporulate", {"thread_name": "retry", "clear": ["context"], "append": True}, "two calls"),
        ("hyphae_sporulate", {"thread_name": "retry", "context": "x " * 2**20}, "1 MiB"),
        ("hyphae_germinate", {"budget": "many"}, "whole number"),
        ("hyphae_germinate", {"budget": 10}, "150 or more"),
        ("hyphae_primordia", {"cwd": "/no/such"}, "no folder /no/such"),
    ):
        reply = call(tool, **arguments)
        assert reply["status"] == "error" and words in reply["message"], reply
    assert work.read(".hyphae/active/retry.yaml") == before


def test_a_reply_names_broken_files_and_holds_no_control_characters(work, serve):
    work.write(".hyphae/active/broken.yaml", b"\0\1\2\xff[")
    work.write(".hyphae/active/odd.yaml", 'task: "café \\e[2J \\x9b \\u202e"\n')
    call = serve(work)
    assert call("hyphae_primordia")["problems"][0]["file"] == ".hyphae/active/broken.yaml"
    assert call.text.isprintable() and "café" in call.text


def test_a_due_reminder_comes_with_the_next_reply_only(work, serve):
    call = serve(work)
    work.hyphae("remind", "Check the deploy", "--at", PAST)
    work.hyphae("remind", "Not yet", "--in", "2h")
    assert call("hyphae_primordia")["due_reminders"] == ["Check the deploy"]
    assert "due_reminders" not in call("hyphae_primordia")


def test_a_clone_without_hooks_says_so(world, origin, serve):
    clone = world.machine("work").clone(origin, init=None)
    reply = serve(clone)("hyphae_sporulate", thread_name="retry", task="Retry")
    assert "git hyphae init" in " ".join(reply["notices"])


@pytest.mark.parametrize("word", ["word ", '語"\n'])
def test_the_whole_reply_keeps_to_the_budget(work, serve, word):
    call = serve(work)
    fields = ("task", "next_steps", "decisions", "open_questions", "relevant_files", "context")
    call("hyphae_sporulate", thread_name="retry", **dict.fromkeys(fields, word * 400 + "END"))
    work.write(".hyphae/active/retry.yaml", work.read(".hyphae/active/retry.yaml") + f"extra: {'x' * 9000}\n")
    for number in range(100):
        work.write(f".hyphae/active/t{number}.yaml", f"task: {'long ' * 100}\nmachine: {'work' if number else 'far'}\n")
    work.write(".hyphae/active/broken.yaml", b"\0\1\2\xff[")
    work.commit()
    call("hyphae_fruit", priorities=word * 3300, working_memory="Mind the delimiter")
    work.hyphae("remind", "語" * 3300, "--at", PAST)

    for budget in (150, 300, 700, 0):
        reply = call("hyphae_germinate", thread_name="retry", budget=budget)
        assert count_tokens(call.text) <= (budget or 2000) and reply["thread"]["thread_name"] == "retry"
        assert ("due_reminders" in reply) == (budget == 700)
        kept = [field for field in fields if reply["thread"][field]]
        assert kept and kept == list(fields[: len(kept)])
        several = call("hyphae_germinate", thread_name="t1", also=[f"t{n}" for n in range(2, 6)], budget=budget)
        assert count_tokens(call.text) <= (budget or 2000)
        menu = call("hyphae_germinate", budget=budget)
        assert count_tokens(call.text) <= (budget or 2000) and menu["totals"]["threads"] == 101
    assert len(several["also"]) == 4
    assert (
        menu["threads"][0]["thread_name"] == "t0" and menu["working_memory"] == "Mind the delimiter" and menu["repos"]
    )
    whole = call("hyphae_germinate", thread_name="retry", budget=reply["cut"].rpartition("=")[2].rstrip("."))
    assert "cut" not in whole and all(whole["thread"][field].endswith("END") for field in fields)


def test_a_long_listing_is_cut_with_a_count(work, serve):
    for number in range(100):
        work.write(f".hyphae/active/t{number}.yaml", f"task: {'long ' * 100}\n")
    call = serve(work)
    reply = call("hyphae_primordia")
    assert count_tokens(call.text) <= 2000 and reply["total"] == 100
    assert len(reply["threads"]) > 10 and f"{100 - len(reply['threads'])} more" in reply["cut"]
    assert len(call("hyphae_primordia", budget=50_000)["threads"]) == 100


def test_a_cut_never_halves_a_name_or_an_id(work, serve):
    call = serve(work)
    call("hyphae_sporulate", thread_name="retry", task="Retry")
    whole = call("hyphae_germinate", thread_name="retry")["thread"]
    for budget in range(150, count_tokens(call.text), 4):
        reply = call("hyphae_germinate", thread_name="retry", budget=budget)
        assert "cut" in reply and reply["thread"].items() <= (whole | {"handoff_effort": ""}).items()
