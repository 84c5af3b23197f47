"""Runs one agent host against a scripted model. `drivers.py` starts this inside a fresh network namespace.

    python mock_model.py PLAN.json

The plan has the host's `command`, `env` and `folder`, the model's `steps`, and the file for the `record` of
requests. A step is {"say": TEXT}, {"tool": NAME, "input": ...} in the host's own terms, or {"fail": HTTP_STATUS}.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8765  # nothing else lives in the namespace
SIOCSIFFLAGS, UP_LOOPBACK_RUNNING = 0x8914, 0x49


def anthropic_events(step, number):
    if "say" in step:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step["say"]}
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
    usage = {"input_tokens": 10, "output_tokens": 10}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn" if "say" in step else "tool_use"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def openai_events(step, number):
    if "say" in step:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step["say"]}]}
    else:
        script = f"text(await tools.{step['tool']}({json.dumps(step['input'])}));"
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": script}
    usage = {"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def gemini_events(step, number):
    part = {"text": step["say"]} if "say" in step else {"functionCall": {"name": step["tool"], "args": step["input"]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": {"promptTokenCount": 10}}]


def chat_events(step, number):
    if "say" in step:
        delta = {"role": "assistant", "content": step["say"]}
    else:
        function = {"name": step["tool"], "arguments": json.dumps(step["input"])}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    end = {"index": 0, "delta": {}, "finish_reason": "stop" if "say" in step else "tool_calls"}
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
    return [{**chunk, "choices": [{"index": 0, "delta": delta}]}, {**chunk, "choices": [end], "usage": usage}]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if "/responses" in self.path:
            events, is_turn = openai_events, "format" not in (request.get("text") or {})
        elif "/chat/completions" in self.path:
            events, is_turn = chat_events, bool(request.get("tools"))
        elif "enerateContent" in self.path:
            events, is_turn = gemini_events, "stream" in self.path
        else:
            events, is_turn = anthropic_events, bool(request.get("tools")) and "count_tokens" not in self.path
        requests, steps = self.server.requests, self.server.steps
        step = {"say": "A title"}  # hosts ask for such things on the side
        if is_turn:
            step = steps[len(requests)] if len(requests) < len(steps) else {"say": "The script has ended."}
            requests.append(request)
        if "fail" in step:
            error = {"type": "invalid_request_error", "message": "Your credit balance is too low."}
            self.send("application/json", json.dumps({"type": "error", "error": error}), step["fail"])
            return
        answer = events(step, f"{os.getpid()}_{len(requests)}")  # a resumed session must not meet an id again
        if events is gemini_events and not is_turn:
            self.send("application/json", json.dumps(answer[0]))
        else:
            named = (f"event: {event['type']}\n" if "type" in event else "" for event in answer)
            lines = (f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, answer, strict=True))
            self.send("text/event-stream", "".join(lines) + ("data: [DONE]\n\n" if events is chat_events else ""))

    def send(self, kind, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def raise_loopback():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"This runs only in a network namespace with nothing but loopback, not with {interfaces}.")
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP_LOOPBACK_RUNNING))


def main():
    raise_loopback()
    if len(sys.argv) < 2:
        return 0  # only asked whether the namespace works
    plan = json.loads(Path(sys.argv[1]).read_text())
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.steps, server.requests = plan["steps"], []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        return subprocess.run(plan["command"], env=plan["env"], cwd=plan["folder"], timeout=150).returncode
    finally:
        Path(plan["record"]).write_text(json.dumps(server.requests))


if __name__ == "__main__":
    sys.exit(main())
