"""A real JupyterLab on localhost, and a student's hands on it."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

TOKEN = "test"
PATIENCE_MS = 120_000


@contextmanager
def jupyter_lab(folder, home):
    """Yields the address. `home` takes Jupyter's own files, so that the user's are not touched."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {
        f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = ["--no-browser", "--allow-root", f"--port={port}", "--ip=127.0.0.1"]
    options += [f"--IdentityProvider.token={TOKEN}", "--LabApp.news_url=None"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options += ["--LabApp.extension_manager=readonly", "--LabApp.expose_app_in_browser=True"]
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=folder,
        env={**os.environ, **environment},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        address = f"http://127.0.0.1:{port}"
        _wait_for(f"{address}/api", server)
        yield address
    finally:
        server.terminate()
        server.wait()


def _wait_for(url, server):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while True:
        try:
            return direct.open(url).close()
        except OSError:
            if server.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Notebook:
    def __init__(self, page, address, name):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        page.goto(f"{address}/lab/tree/{name}?token={TOKEN}&reset")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )

    def go_to(self, start):
        """Put the cursor in the first code cell whose text starts like this."""
        self.page.evaluate(
            """async start => {
                const notebook = jupyterapp.shell.currentWidget.content;
                const index = notebook.widgets.findIndex(cell =>
                    cell.model.type == 'code' && cell.model.sharedModel.source.startsWith(start));
                notebook.activeCellIndex = index;
                await notebook.scrollToItem(index, 'start');
            }""",
            start,
        )
        cell = self.page.locator(".jp-NotebookPanel:not(.lm-mod-hidden) .jp-Cell.jp-mod-active")
        expect(cell).to_contain_text(start.split("\n")[0], timeout=PATIENCE_MS)
        cell.locator(".cm-line").first.click()
        return cell

    def run(self, start, code=None):
        """Run that cell, after replacing its text. Returns its output area."""
        cell = self.go_to(start)
        if code is not None:
            self.page.keyboard.press("ControlOrMeta+a")
            self.page.keyboard.insert_text(code)
        self.page.keyboard.press("ControlOrMeta+Enter")
        return cell.locator(".jp-OutputArea")

    def play(self, start, code=None):
        """Run a game's cell, and press Play. Returns its output area."""
        output = self.run(start, code)
        output.get_by_role("button", name="Play").click()
        return output

    def fill_in(self, start, text):
        """By keyboard alone, type between the last quotes of that cell's last line, and run it."""
        cell, keys = self.go_to(start), self.page.keyboard
        keys.press("Escape")
        expect(self.page.locator(".jp-Notebook.jp-mod-commandMode")).to_be_visible()
        keys.press("Enter")
        expect(cell.locator(".cm-content")).to_be_focused()
        line = cell.locator(".cm-line").last.inner_text()
        keys.press("ControlOrMeta+End")
        for _ in line[line.rindex('"') :]:
            keys.press("ArrowLeft")
        keys.type(text)
        keys.press("ControlOrMeta+Enter")
        return cell.locator(".jp-OutputArea")

    def answer(self, text):
        box = self.page.locator("input.jp-Stdin-input").element_handle()
        box.fill(text)
        box.press("Enter")
        box.wait_for_element_state("hidden")
