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
waiting = list(AGENTS)


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"id": f"msg_{time.time_ns()}", "role": "assistant", "model": request["model"], "content": []}
        events: list[dict[str, object]] = [
            {"type": "message_start", "message": message | {"usage": {"input_tokens": 1}}}
        ]
        agents, waiting[:] = waiting[:], []
        for index, agent in enumerate(agents or [""]):
            call = json.dumps({"description": "probe", "prompt": "Go", "subagent_type": agent})
            block = (
                {"type": "tool_use", "id": f"toolu_{index}", "name": "Agent"} if agent else {"type": "text", "text": ""}
            )
            delta = (
                {"type": "input_json_delta", "partial_json": call} if agent else {"type": "text_delta", "text": "ok"}
            )
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        stop = {"stop_reason": "tool_use" if agents else "end_turn"}
        events += [{"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}}, {"type": "message_stop"}]
        self.send_response_only(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode())


fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))
server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
threading.Thread(target=server.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as home:
    variables = {
        "HOME": home,
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    command = [sys.argv[1], "-p", "Go", "--output-format", "stream-json", "--verbose"]
    start = time.perf_counter()
    subprocess.run(command, env=variables, cwd=home, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    print(time.perf_counter() - start)
