"""Times one request to the page."""

import json
import re
import subprocess
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from process import Finished, Shell, require


def load(shell: Shell, path: str, says: str) -> Finished:
    """Each request gets a new server, so that nothing is in its memory yet."""
    command = [str(shell.programs.goalpost), "serve", "--json", "--listen", "0"]
    with subprocess.Popen(command, cwd=shell.work, env=shell.environment, stdout=subprocess.PIPE) as server:
        try:
            link = json.loads(server.stdout.readline() if server.stdout else "")["url"]
            opener = build_opener(ProxyHandler({}))
            started_at, started = time.time(), time.perf_counter()
            with opener.open(link + path) as response:
                body = response.read().decode()
            seconds = time.perf_counter() - started
            status = Path(f"/proc/{server.pid}/status").read_text()
        finally:
            server.terminate()
    require(says in body, f"the page did not say {says!r}:\n{body[:500]}")
    return Finished(body, seconds, started, started_at, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024)
