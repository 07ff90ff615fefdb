"""A real JupyterLab on loopback, with its own settings and trust database."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat

PATIENCE_MS = 120_000
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false"},
    # A test that waits for its own save must not see another.
    "docmanager-extension/plugin": {"autosave": False},
}


@dataclass
class Lab:
    folder: Path
    url: str
    token: str

    def open(self, page, name, cells):
        """Write a notebook, which is untrusted until it is run, and open it."""
        notebook = nbformat.v4.new_notebook(cells=cells)
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / f"{name}.ipynb")
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"{self.url}lab/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
        page.locator(".jp-Notebook .jp-Cell").first.wait_for()

    def run_cell(self, page, number):
        page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()
        page.locator(".jp-Notebook .jp-Cell .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")


@contextmanager
def running_lab(folder):
    token = secrets.token_hex()
    private = {
        f"JUPYTER{name}_DIR": str(folder / f".{name.lower()}")
        for name in ("_CONFIG", "_DATA", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        "--ip=127.0.0.1",
        f"--IdentityProvider.token={token}",
        f"--ServerApp.root_dir={folder}",
        # These would reach out to the network.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    for plugin, values in SETTINGS.items():
        path = Path(private["JUPYTERLAB_SETTINGS_DIR"], f"@jupyterlab/{plugin}.jupyterlab-settings")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    log = folder / ".log"
    with log.open("wb") as stream:
        server = subprocess.Popen(command, env=os.environ | private, stdout=stream, stderr=stream)
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while b"is running at" not in log.read_bytes():
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        [info] = Path(private["JUPYTER_RUNTIME_DIR"]).glob("jpserver-*.json")
        yield Lab(folder, json.loads(info.read_text())["url"], token)
    finally:
        server.terminate()
        try:
            server.wait(30)
        except subprocess.TimeoutExpired:
            server.kill()
