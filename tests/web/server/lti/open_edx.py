"""Run Open edX's LTI code, in the environment that .ci/setup makes for it."""

import os
import subprocess
from pathlib import Path

import requests

PYTHON = Path(__file__).parents[4] / ".venv/open-edx/bin/python"


class OpenEdx:
    """Its address says `localhost`, so for a browser it is another site than 127.0.0.1."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        assert PYTHON.exists(), "Run .ci/setup, which installs Open edX's LTI code."
        command = [PYTHON, "-P", Path(__file__).with_name("open_edx_host.py"), self.folder]
        settings = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings)
        self.url = self.process.stdout.readline().strip()
        assert self.url, "Open edX did not start."
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def add_tool(self, url, public_key=""):
        """Add an LTI block to the course, and return the details that Studio would show."""
        tool = {"url": url, "public_key": public_key}
        return requests.post(f"{self.url}/add", data=tool, timeout=60).json()

    def grades(self):
        """Return what the LTI code has published to the course's gradebook, by user."""
        return requests.get(f"{self.url}/grades", timeout=60).json()
