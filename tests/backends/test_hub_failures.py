"""What the command prints when a Hub, played by a server on loopback, says no."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class RefusingHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo" if "gated" in self.path else "RepoNotFound")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()

    def log_message(self, *args):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingHub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "offline", "message"),
    [
        ("some/gated", "0", "some/gated is gated"),
        ("some/typo", "0", "Check the name"),
        ("some/model", "1", "your network"),
    ],
)
def test_one_clear_line(hub, tmp_path, name, offline, message):
    settings = {"HF_ENDPOINT": hub, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": offline}
    command = [sys.executable, "-m", "tokenseam", "show", "hi", "-t", name]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert message in line
    assert result.returncode == 1
