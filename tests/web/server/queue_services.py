"""A real Redis and a real PostgreSQL, each with a password, on a free port of this machine."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

from guesskit.web.jobs.credentials import QueueSettings
from guesskit.web.jobs.queue import JobQueue, QueueDown
from web.server.running import wait_for

PASSWORD = "made/up@pass-7731"
KEY = "made-up-key-" * 4


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    """Use it in a `with` block. After `kill`, `start` starts it again on the same port."""

    options = {}  # noqa: RUF012
    at_once = signal.SIGKILL

    def __enter__(self):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="queue-service-"))
        self.url = self.address.format(password=quote(PASSWORD, safe=""), port=self.port)
        self.command = self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, cwd=self.folder, **quiet, **self.options)
        queue = JobQueue(QueueSettings(self.url, KEY))

        def answers():
            assert self.process.poll() is None
            try:
                return queue.count_statuses() >= 0
            except QueueDown:
                return False

        wait_for(answers)
        queue.close()

    def kill(self):
        self.process.send_signal(self.at_once)
        self.process.wait()


class Redis(Service):
    address = "redis://:{password}@127.0.0.1:{port}/0"

    def prepare(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD]
        return ["redis-server", *options, "--save", ""]


class Postgres(Service):
    address = "postgresql://course:{password}@127.0.0.1:{port}/postgres"
    options = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    at_once = signal.SIGQUIT

    def prepare(self):
        initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        (self.folder / "password").write_text(PASSWORD)
        for path in (self.folder, self.folder / "password") if self.options else ():
            shutil.chown(path, "nobody")
        command = [initdb, "data", "-U", "course", "--pwfile=password", "-A", "scram-sha-256", "-N"]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True, **self.options)
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        return [Path(initdb).with_name("postgres"), "-D", "data", *options]
