"""The yardstick for an observation: one headless run that spawns each agent once. Prints its seconds.

It must be started in a network namespace of its own: unshare -Urn python3 headless_run.py RELEASE
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

AGENTS = ["Explore", "Plan", "claude", "general-purpose", "statusline-setup"]
SET_INTERFACE_FLAGS, UP_AND_RUNNING = 0x8914, 0x41
IS_CODEX = sys.argv[1].endswith("codex")
waiting = ["default", "explorer", "worker"] if IS_CODEX else list(AGENTS)
asked: list[float] = []
Event = dict[str, object]


def messages(model: str, agents: list[str]) -> list[Event]:
    message = {"id": f"msg_{time.time_ns()}", "role": "assistant", "model": model, "content": []}
    events: list[Event] = [{"type": "message_start", "message": message | {"usage": {"input_tokens": 1}}}]
    for index, agent in enumerate(agents or [""]):
        call = json.dumps({"description": "probe", "prompt": "Go", "subagent_type": agent})
        block = {"type": "tool_use", "id": f"toolu_{index}", "name": "Agent"} if agent else {"type": "text", "text": ""}
        delta = {"type": "input_json_delta", "partial_json": call} if agent else {"type": "text_delta", "text": "ok"}
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    stop = {"stop_reason": "tool_use" if agents else "end_turn"}
    return [*events, {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}}, {"type": "message_stop"}]


def responses(roles: list[str]) -> list[Event]:
    def call(role: str) -> Event:
        arguments = json.dumps({"message": "Go", "task_name": role, "agent_type": role, "fork_turns": "none"})
        tool = {"namespace": "collaboration", "name": "spawn_agent"}
        return {"type": "function_call", "call_id": role, "arguments": arguments, **tool}

    done: Event = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "ok"}]}
    items = [call(role) for role in roles] or [done]
    events: list[Event] = [{"type": "response.output_item.done", "item": item} for item in items]
    return [*events, {"type": "response.completed", "response": {"id": f"resp_{time.time_ns()}"}}]


class StandIn(BaseHTTPRequestHandler):
    # Codex gives up its WebSocket at once only if that is declined in this version.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status: int, body: str) -> None:
        self.send_response_only(status)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        self.reply(426 if self.headers["upgrade"] else 404, "")

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "model" not in request:
            return self.reply(404, "")
        agents, waiting[:] = waiting[:], []
        asked.append(time.perf_counter())
        events = responses(agents) if IS_CODEX else messages(request["model"], agents)
        self.reply(200, "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events))


fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))
server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
threading.Thread(target=server.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as home:
    address = f"http://127.0.0.1:{server.server_port}"
    variables = {
        "HOME": home,
        "CODEX_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": address,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    command = [sys.argv[1], "-p", "Go", "--output-format", "stream-json", "--verbose"]
    if IS_CODEX:
        settings = [f'--config=openai_base_url="{address}/v1"', f'--config=chatgpt_base_url="{address}/"']
        command = [sys.argv[1], "exec", "--skip-git-repo-check", *settings, "Go"]
    start = time.perf_counter()
    subprocess.run(command, env=variables, cwd=home, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    # Codex idles for seconds before it exits, which would flatter the ratio.
    print((max(asked) if IS_CODEX else time.perf_counter()) - start)
