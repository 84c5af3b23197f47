"""Agent sessions without an agent: transcripts in each host's shape, and the input of its hooks."""

import datetime
import itertools
import json
import time

from hyphae.conversation.drafts import known_drafts
from hyphae.hooks.agent_hooks import answer
from hyphae.hosts.protocol import read_call
from hyphae.store.store import open_store
from hyphae.system.lock import Lock

_numbers = itertools.count(1)


def timestamp():
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def drafts(clone):
    with clone.inside():
        return {draft.branch: draft for draft in known_drafts(open_store())}


def turns(clone, *arguments):
    return clone.json("conversation", "--no-fetch", *arguments)["turns"]


def prompts(clone, *arguments):
    return [turn["user"] for turn in turns(clone, *arguments)]


def kept_bytes(clone):
    return b"".join(path.read_bytes() for path in (clone.path / ".git/hyphae").rglob("*") if path.is_file())


def wait_for_sender(clone):
    """Until the background send that is wanted has been made."""
    private, deadline = clone.path / ".git/hyphae", time.monotonic() + 90
    while (private / "send.wanted").exists():
        assert time.monotonic() < deadline, "no background send began"
        time.sleep(0.05)
    with Lock(str(private / "sender.lock"), 90):
        pass


class Session:
    """The methods that add rows return the session, so that a turn reads as one chain."""

    host = ""
    START, PROMPT, TURN_END = "SessionStart", "UserPromptSubmit", "Stop"

    def __init__(self, clone, branch="main"):
        self.clone, self.branch, self.id = clone, branch, f"session-{next(_numbers)}"
        self.folder = str(clone.path)
        self.path = clone.machine.path / f".{self.host}/project/chats/rollout-{self.id}.jsonl"
        if self.host != "codex":
            self.path = self.path.with_name(f"{self.id}.jsonl")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.last_prompt = ""
        self.time = None  # what rows are stamped with, if not the present
        self.last_row = None

    def raw(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def row(self, **row):
        return self.raw(
            json.dumps({"timestamp": self.time or timestamp(), **row}, separators=(",", ":")).encode() + b"\n"
        )

    def hook_input(self, event, **more):
        given = {"session_id": self.id, "transcript_path": str(self.path), "cwd": str(self.clone.path)}
        return json.dumps({**given, "hook_event_name": event, **self.own_keys(), **more})

    def own_keys(self):
        return {}

    def end_input(self, reply):
        return self.hook_input(self.TURN_END, stop_hook_active=False, last_assistant_message=reply)

    def call(self, command, stdin):
        """Runs the hook in this process."""
        with self.clone.inside():
            return answer(command, read_call(stdin))

    def start(self):
        self.call("session-start", self.hook_input(self.START, source="startup"))
        return self

    def submit(self, text):
        """A prompt with its hook."""
        self.call("turn-step", self.hook_input(self.PROMPT, prompt=text))
        return self.prompt(text)

    def end(self, reply="Done.", *, on_disk=True, process=False):
        """Ends the turn. With `process`, through the installed command, which must stay silent."""
        if on_disk:
            self.say(reply)
        if process:
            done = self.clone.hyphae("turn-end", stdin=self.end_input(reply), cwd=self.clone.env["HOME"])
            assert (done.stdout, done.stderr) == ("", "")
        else:
            self.call("turn-end", self.end_input(reply))
        return self


class Claude(Session):
    host = "claude"

    def message(self, role, content, **more):
        place = {"cwd": self.folder, "gitBranch": self.branch, "isSidechain": False}
        place["parentUuid"], place["uuid"] = self.last_row, f"row-{next(_numbers)}"
        self.last_row = place["uuid"]
        return self.row(**place | more, type=role, message={"role": role, "content": content})

    def prompt(self, text):
        return self.message("user", text, promptSource="typed", origin={"kind": "human"})

    def say(self, text):
        return self.message("assistant", [{"type": "text", "text": text}])

    def use(self, tool, **given):
        self.call_id = f"toolu_{next(_numbers)}"
        return self.message("assistant", [{"type": "tool_use", "id": self.call_id, "name": tool, "input": given}])

    def result(self, content="", *, is_error=False, details=None):
        block = {"type": "tool_result", "tool_use_id": self.call_id, "content": content, "is_error": is_error}
        return self.message("user", [block], toolUseResult=details or content)

    def edit(self, name, content="the file's contents"):
        return self.use("Write", file_path=str(self.clone.path / name), content=content).result(content)

    def run(self, command, code=0, output=""):
        return self.use("Bash", command=command).result(
            f"Exit code {code}\n{output}" if code else output, is_error=bool(code)
        )

    def todos(self, **statuses):
        todos = [{"content": name, "status": status} for name, status in statuses.items()]
        return self.use("TodoWrite", todos=todos).result()

    def noise(self, text):
        """Every way in which the host puts words of its own into the user's mouth."""
        self.message("user", text, isMeta=True).row(type="user", isSidechain=True, message={"content": text})
        self.message("user", text, origin={"kind": "task-notification"})
        for tag in ("local-command-stdout", "bash-stdout", "system-reminder"):
            self.message("user", f"<{tag}>{text}</{tag}>")
        self.row(type="attachment", attachment={"type": "hook_additional_context", "content": [text]})
        return self.row(type="api-request-blob", message={"content": text})

    def compact(self, summary):
        return self.message("user", f"This session is being continued.\n\nSummary:\n{summary}", isCompactSummary=True)

    def interrupt(self):
        return self.message("user", [{"type": "text", "text": "[Request interrupted by user]"}])

    def remind(self, text):
        return self.message("user", f"Stop hook feedback:\n{text}", isMeta=True)


class Codex(Session):
    host = "codex"

    def own_keys(self):
        return {"turn_id": "t1"}

    def item(self, kind, **item):
        return self.row(type="event_msg", payload={"type": "item_completed", "item": {"type": kind, **item}})

    def prompt(self, text):
        self.row(type="turn_context", payload={"cwd": self.folder})
        return self.item("UserMessage", content=[{"type": "text", "text": text}])

    def say(self, text):
        return self.item("AgentMessage", content=[{"type": "Text", "text": text}], phase="final_answer")

    def edit(self, name, content="the file's contents"):
        changes = {str(self.clone.path / name): {"type": "add", "content": content}}
        return self.item("FileChange", changes=changes, status="completed")

    def run(self, command, code=0, output=""):
        words = ["/bin/bash", "-lc", command]
        return self.item("CommandExecution", command=words, exit_code=code, aggregated_output=output)

    def todos(self, **statuses):
        plan = ", ".join(f"{{step: '{name}', status: \"{status}\"}}" for name, status in statuses.items())
        script = f"await tools.update_plan({{plan: [{plan}]}});"
        return self.row(type="response_item", payload={"type": "custom_tool_call", "name": "exec", "input": script})

    def noise(self, text):
        for role in ("user", "developer"):
            self.row(type="response_item", payload={"type": "message", "role": role, "content": [{"text": text}]})
        return self.item("HookPrompt", fragments=[{"text": text}])

    def compact(self, summary):
        return self.row(type="compacted", payload={"message": summary})

    def remind(self, text):
        return self.item("HookPrompt", fragments=[{"text": text}])


class Gemini(Session):
    host = "gemini"
    PROMPT, TURN_END = "BeforeAgent", "AfterAgent"

    def own_keys(self):
        return {"timestamp": timestamp()}

    def end_input(self, reply):
        return self.hook_input(self.TURN_END, stop_hook_active=False, prompt=self.last_prompt, prompt_response=reply)

    def message(self, kind, content, **more):
        return self.row(id=f"m{next(_numbers)}", type=kind, content=content, **more)

    def prompt(self, text):
        self.last_prompt = text
        return self.message("user", [{"text": f"<hook_context>Two threads wait.</hook_context>\n\n{text}"}])

    def say(self, text):
        return self.message("gemini", text)

    def use(self, tool, output, **given):
        result = [{"functionResponse": {"name": tool, "response": {"output": output}}}]
        self.message("gemini", "", toolCalls=[{"name": tool, "args": given, "status": "scheduled"}])
        self.message("gemini", "", toolCalls=[{"name": tool, "args": given, "status": "success", "result": result}])
        return self.message("user", result)

    def edit(self, name, content="the file's contents"):
        return self.use("write_file", content, file_path=name, content=content)

    def run(self, command, code=0, output=""):
        lines = [f"Output: {output or '(empty)'}", *[f"Exit Code: {code}"] * bool(code), "Process Group PGID: 7"]
        report = "\n".join(["<untrusted_context>", *lines, "</untrusted_context>"])
        return self.use("run_shell_command", report, command=command)

    def todos(self, **statuses):
        todos = [{"description": name, "status": status} for name, status in statuses.items()]
        return self.use("write_todos", "", todos=todos)

    def noise(self, text):
        self.message("info", text).message("user", [{"text": f"<session_context>{text}</session_context>"}])
        return self.message("user", [{"text": f"I ran the following shell command:\n{text}"}])

    def compact(self, summary):
        self.message("user", [{"text": f"<state_snapshot>{summary}</state_snapshot>"}])
        self.message("gemini", [{"text": "HOST TEXT"}]).message("user", [{"text": self.last_prompt}])
        return self.raw(b'{"$patch":{"removeIds":["m1"]}}\n')

    def remind(self, text):
        return self.message("user", [{"text": text}])


WITH_TRANSCRIPTS = [Claude, Codex, Gemini]
