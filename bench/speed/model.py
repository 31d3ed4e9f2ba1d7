"""A model that answers at once over the Messages API, as the worker and as the evaluator of either side."""

import json
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from process import Shell, require

JUDGE = "mock-judge"
EVALUATOR = ("--evaluator", f"anthropic:{JUDGE}", "--reviewer", "none")


@dataclass(frozen=True)
class Request:
    arrived: float
    body: bytes


@dataclass
class Script:
    """Each turn is one shell call and a closing sentence. The evaluator says met after `turns` of them."""

    turns: int = 0
    command: str = ""
    work: list[Request] = field(default_factory=list)
    verdicts: list[Request] = field(default_factory=list)

    def answer(self, request: Request) -> dict[str, Any]:
        # Parsing a long conversation would add the mock's time to that of the side that sends more.
        for_goalpost = f'"model":"{JUDGE}"'.encode() in request.body
        if for_goalpost or b'"input_schema"' not in request.body:
            self.verdicts.append(request)
            return {"type": "text", "text": json.dumps(self.verdict(for_goalpost))}
        self.work.append(request)
        turn, calls = (len(self.work) + 1) // 2, len(self.work) % 2
        if not calls:
            return {"type": "text", "text": f"Step {turn} is done."}
        name = "shell" if b'"name":"shell"' in request.body else "Bash"
        command = self.command.format(turn=turn)
        return {"type": "tool_use", "id": f"toolu_{turn}", "name": name, "input": {"command": command}}

    def verdict(self, for_goalpost: bool) -> dict[str, Any]:
        met = len(self.verdicts) == self.turns
        reason = "Every step is done." if met else "Steps remain."
        if for_goalpost:
            part = {"requirement": "the steps", "evidence": "the output", "met": met}
            return {"parts": [part], "reason": reason, "verdict": "met" if met else "not_met"}
        part = {"part": "the steps", "evidence": "the output", "met": met}
        return {"parts": [part], "failing": "" if met else "the steps", "ok": met, "reason": reason}


def encode(block: dict[str, Any], number: int, request: bytes) -> tuple[str, bytes]:
    """The content type and the body of a reply, streamed if the request asks for that."""
    model = re.search(rb'"model":"([^"]*)"', request)
    calls = block["type"] == "tool_use"
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    message = {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model[1].decode() if model else JUDGE,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }
    if b'"stream":true' not in request:
        return "application/json", json.dumps({**message, **stop, "content": [block]}).encode()
    opening: dict[str, Any]
    if calls:
        opening, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    events: list[dict[str, Any]] = [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]
    return "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode()


@contextmanager
def serving(script: Script, shell: Shell) -> Iterator[None]:
    """Plays the script to whatever the shell runs meanwhile."""
    interfaces = [name for _, name in socket.if_nameindex() if name.startswith(("en", "eth", "wl"))]
    require(not interfaces, f"agents run only where loopback is the whole network, and here there is {interfaces}")

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            arrived = time.perf_counter()
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path.partition("?")[0] != "/v1/messages":
                self.send_error(404)
                return
            block = script.answer(Request(arrived, body))
            kind, reply = encode(block, len(script.work) + len(script.verdicts), body)
            head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(reply)}\r\n\r\n"
            self.wfile.write(head.encode() + reply)

        def handle(self) -> None:
            # A client that exits resets its idle connections.
            with suppress(ConnectionResetError):
                super().handle()

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        shell.environment |= {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}",
            "ANTHROPIC_API_KEY": "sk-ant-dummy-0123456789",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        try:
            yield
        finally:
            server.shutdown()
