"""Ten half-done tasks whose commits alone mislead. Each is handed over with nothing saved, and its brief is printed.

    python tests/benchmark/draft_tasks.py             the briefs, for a fresh model to name its first action from
    python tests/benchmark/draft_tasks.py --answers   the right first actions, for whoever marks it

The sessions are scripted, and the tasks and answers model-written. In each, the commit's subject suggests another step.
"""

import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.agent_sessions import WITH_TRANSCRIPTS
from world import World

from hyphae.text.lines import count_tokens


class Turn(NamedTuple):
    prompt: str
    reply: str  # empty for a turn that was killed
    edits: tuple[str, ...] = ()
    command: str = ""
    failure: str = ""  # the command's output, if it failed


class Task(NamedTuple):
    branch: str
    commit: str
    file: str
    turns: list[Turn]
    first_action: str


def routine(count, subject):
    return [
        Turn(f"Next, port {subject} {number} the same way and run its test.", f"Ported {subject} {number}; it passes.")
        for number in range(1, count + 1)
    ]


TRACE = "".join(f'  File "sync/worker.py", line {line}, in step_{line}\n    self.advance()\n' for line in range(80))
TASKS = [
    Task("session-cache", "Add a Redis client for the session cache", "cache/redis_client.py", [
        Turn("Session lookups are slow. Put a cache in front of them.",
             "I added a Redis client. Next I would wire it into SessionStore.get.", ("cache/redis_client.py",)),
        Turn("Ops just told me we can't run Redis on the edge boxes. It has to be in-process.",
             "Understood. I began an LRU in cache/local.py; it has no expiry yet, and the Redis client is unused.",
             ("cache/local.py",), "pytest tests/test_sessions.py", "FAILED test_expired_session_is_not_served"),
    ], "Add expiry to the in-process LRU in cache/local.py; do not wire up Redis."),
    Task("invoice-rounding", "Fix invoice rounding, all tests pass", "billing/invoice.py", [
        Turn("Invoices are sometimes off by a cent. Fix it.", "Rounded each line half up. All tests pass.",
             ("billing/invoice.py",), "pytest"),
        Turn("Finance says credit notes are still wrong. Don't change the expected values in the tests, they come from "
             "the auditor.", "I added the auditor's credit-note case, and have not looked into the result yet.",
             ("tests/test_credit.py",), "pytest tests/test_credit.py",
             "assert Decimal('-10.12') == Decimal('-10.13')\n  at billing/invoice.py:41 in round_line"),
    ], "Fix the rounding of negative amounts in round_line (billing/invoice.py); leave the expected values alone."),
    Task("flaky-upload", "Raise the upload test's timeout to 60 s", "tests/test_upload.py", [
        Turn("test_upload is flaky in CI. Sort it out.", "It looks slow, so I raised the timeout.",
             ("tests/test_upload.py",)),
        Turn("Still flaky. Is it really the timeout?",
             "No. It fails at once whenever two workers share /tmp/upload.part. The timeout was a wrong guess.", (),
             "pytest -n 4 tests/test_upload.py", "FileExistsError: '/tmp/upload.part' (uploader.py:77)"),
        Turn("OK, fix the real cause and take the timeout change back out.", ""),
    ], "Give each upload its own temporary file (uploader.py:77), and revert the timeout."),
    Task("rename-username", "Rename users.name to username, part 1 of 2", "migrations/0042_username.py", [
        Turn("Rename users.name to username. Do it in two migrations: add and copy, then drop the old column.",
             "The first migration is in. The second would drop users.name.", ("migrations/0042_username.py",)),
        Turn("Wait: the old mobile app reads name until June, so no dropping before then. Writes must go to both.",
             "create_user now writes both columns. update_profile still writes only username.", ("users/create.py",)),
    ], "Make update_profile write both columns; do not write the migration that drops users.name."),
    Task("port-handlers", "Port handlers 1 to 40 to the new router", "api/router.py", [
        Turn("We're moving the HTTP handlers to the new router, one at a time.", "I have listed the 43 handlers."),
        Turn("Start with the simple ones.", "Starting with the read-only handlers."),
        Turn("One thing: handler 41, the payment webhook, stays on the old router. Its signature check needs the raw "
             "body.", "Noted."),
        *routine(40, "handler"),
    ], "Port handler 42, skipping 41 (the payment webhook)."),
    Task("upgrade-orm", "Upgrade the ORM to 3.0 and fix imports", "requirements.txt", [
        Turn("Upgrade the ORM to get the fix for the connection leak.", "Bumped it to 3.0 and fixed the imports.",
             ("requirements.txt", "db/models.py"), "pytest", "212 failed: Query.get was removed in 3.0"),
        Turn("That's a lot. Is the leak fixed in any 2.x?", "Yes, the changelog has it in 2.9.4."),
        Turn("Then let's not do 3.0 this quarter.", "Agreed. Nothing is changed back yet."),
    ], "Undo the 3.0 upgrade and pin 2.9.4; do not mend the 212 tests."),
    Task("search-speed", "Add an index on orders.created_at", "migrations/0051_index.py", [
        Turn("The order search page takes 4 s. Speed it up.", "I added an index on created_at.",
             ("migrations/0051_index.py",)),
        Turn("Did it help?", "No: still 3.9 s. The query itself takes 20 ms. The page runs 500 more, one for each "
             "order's customer, from serialize_order in orders/views.py.", (), "python bench/search.py"),
        Turn("ok. lunch, back later", "See you."),
    ], "Remove the per-order customer queries in serialize_order (orders/views.py), by prefetching or a join."),
    Task("sync-deadlock", "Retry the sync job three times on failure", "sync/job.py", [
        Turn("The nightly sync dies now and then. Make it robust.", "It now retries three times.", ("sync/job.py",)),
        Turn(f"Happened again, all three tries:\n{TRACE}DeadlockDetected: accounts, ledger\nI want the cause fixed, no "
             "more retries or sleeps.", "apply_batch locks ledger and then accounts, while refund locks them the other "
             "way round. I wrote a test that shows it.", ("tests/test_locks.py",), "pytest tests/test_locks.py",
             "DeadlockDetected in test_batch_and_refund_together"),
    ], "Make apply_batch and refund take the two locks in the same order; add no retries."),
    Task("csv-export", "Finish the CSV export", "reports/export.py", [
        Turn("Add a CSV export to the reports page.", "Done, with tests.", ("reports/export.py",), "pytest"),
        Turn("Open the pull request.", "Before that: the export includes the tax_id column for every role. Is that "
             "intended?"),
        Turn("No!! Only admins may see tax_id. Hold the PR until that's dealt with.", "",
             ("tests/test_export_roles.py",), "pytest tests/test_export_roles.py",
             "FAILED test_viewer_export_has_no_tax_id"),
    ], "Leave tax_id out of the export for non-admins; do not open the pull request yet."),
    Task("date-picker", "Patch the date picker's time zone bug in vendor/", "vendor/picker.js", [
        Turn("Bookings show the day before for users in Sydney.", "I patched the picker to use local midnight.",
             ("vendor/picker.js",)),
        Turn("vendor/ gets overwritten on every build, so nothing in there will stick. Is the picker even wrong?",
             "It is not. Our toApiDate in src/booking/dates.ts calls toISOString, which shifts the day to UTC.", (),
             "TZ=Australia/Sydney npm test", "expected '2026-03-02', received '2026-03-01'"),
        Turn("Thanks. Also, what's our Node version?", "Node 20, according to .nvmrc."),
    ], "Fix toApiDate in src/booking/dates.ts, and revert the patch in vendor/."),
]  # fmt: skip


def hand_over(world, task, host):
    """The brief that `arrive` prints on a second machine."""
    remote = world.remote(task.branch)
    desk = world.machine("desk", folder=f"desk-{task.branch}").clone(remote, init=("--code",))
    desk.git("config", "hyphae.drafts", "true")
    desk.git("switch", "-qc", task.branch)
    desk.commit(task.file, message=task.commit)
    desk.git("push", "-qu", "origin", task.branch)
    agent = host(desk, task.branch).start()
    for turn in task.turns:
        agent.prompt(turn.prompt)
        for file in turn.edits:
            agent.edit(file)
            if file != task.file:
                desk.write(file, "unfinished\n")
        if turn.command:
            agent.run(turn.command, int(bool(turn.failure)), turn.failure)
        if turn.reply:
            agent.end(turn.reply)
    desk.hyphae("leave")
    return world.machine("laptop", folder=f"laptop-{task.branch}").clone(remote).json("arrive")["brief"]


def main():
    if "--answers" in sys.argv:
        print(*(f"{number}. {task.first_action}" for number, task in enumerate(TASKS, start=1)), sep="\n")
        return
    with tempfile.TemporaryDirectory(prefix="hyphae-tasks-") as root:
        world, sizes = World(root), []
        for number, task in enumerate(TASKS, start=1):
            brief = hand_over(world, task, WITH_TRANSCRIPTS[number % len(WITH_TRANSCRIPTS)])
            sizes.append(count_tokens(brief))
            print(f"## Task {number}\n\n{brief}\n", flush=True)
    print(f"Tokens: {', '.join(map(str, sizes))}", file=sys.stderr)


if __name__ == "__main__":
    main()
