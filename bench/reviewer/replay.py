"""A Messages API on loopback that plays the reviewer: from recorded replies, or by asking a command."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

# No tokenizer is at hand, so tokens are estimated from the size of each request and reply.
BYTES_PER_TOKEN = 4
# The half of the reviewer's work that a case does not measure gets these.
STAND_INS = {
    "draft": {"requirements": [], "config": "", "allow_tests": []},
    "review": {"parts": [{"requirement": "all", "evidence": "none", "met": True}], "reason": "-", "verdict": "met"},
}

Reply = dict[str, Any]


class Replay:
    """A reply is {"text": ...} or {"calls": [{"name": ..., "input": ...}]}. `ask` gets a request on stdin."""

    def __init__(self, file: Path, measured: tuple[str, ...], ask: str | None) -> None:
        self.file, self.measured, self.ask = file, measured, ask
        self.replies: list[Reply] = [] if ask else json.loads(file.read_text())
        self.used = 0
        self.tokens = {"draft": 0, "review": 0}

    def next_reply(self, request: bytes) -> Reply:
        if self.ask:
            answer = subprocess.run(self.ask, shell=True, input=request, stdout=subprocess.PIPE, check=True)
            self.replies.append(json.loads(answer.stdout))
            self.file.parent.mkdir(parents=True, exist_ok=True)
            self.file.write_text(json.dumps(self.replies, indent=1, ensure_ascii=False) + "\n")
        self.used += 1
        return self.replies[self.used - 1] if self.used <= len(self.replies) else {"text": "no reply is recorded"}

    def respond(self, request: bytes) -> dict[str, Any]:
        purpose = "review" if json.loads(request)["system"][0]["text"].startswith("You review") else "draft"
        is_measured = purpose in self.measured
        reply: Reply = self.next_reply(request) if is_measured else {"text": json.dumps(STAND_INS[purpose])}
        content: list[dict[str, Any]] = [{"type": "text", "text": reply.get("text", "")}]
        for number, call in enumerate(reply.get("calls", [])):
            content.append({"type": "tool_use", "id": f"call_{self.used}_{number}", **call})
        tokens = (len(request) + len(json.dumps(reply, ensure_ascii=False).encode())) // BYTES_PER_TOKEN
        self.tokens[purpose] += tokens
        return {"content": content, "stop_reason": "end_turn", "usage": {"input_tokens": tokens}}

    def serve(self) -> ThreadingHTTPServer:
        replay = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                response = replay.respond(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(response).encode())

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server
