"""The set-up behind HTTPS, and the backup and restore, as docs/server.md gives them."""

import base64
import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

from commands import run
from guesskit.instructor.folder import open_folder
from web.server.running import RunningServer, wait_for
from web.server.school import BUGGY, sums_notebook

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[3] / "docs" / "server.md"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def nginx(folder, port, behind):
    """Run the manual's configuration, with this test's ports, name and files."""
    key, certificate = folder / "privkey.pem", folder / "fullchain.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    name = ["-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *name, *files], check=True, capture_output=True)
    block = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    ours = {"443": f"127.0.0.1:{port}", ":8000": f":{behind}", "course.example.edu": "localhost"}
    ours |= dict.fromkeys(["/etc/ssl/course", "/var/log/nginx"], str(folder))
    block = re.sub("|".join(map(re.escape, ours)), lambda found: ours[found[0]], block)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    top = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{top}\nhttp {{\n{scratch}{block}}}\n")
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    command = [program, "-c", folder / "nginx.conf", "-e", folder / "error.log"]
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: process.poll() is not None or is_listening(port))
            yield str(certificate)
        finally:
            process.terminate()


def test_behind_https_a_backup_is_made_while_it_runs_and_is_restored(tmp_path):
    port, behind = free_port(), free_port()
    options = "--port", str(behind), "--public-url", f"https://localhost:{port}"
    browser, backup = requests.Session(), tmp_path / "backups" / "monday"
    browser.trust_env = False
    # Without workers, the hand-in is still waiting when the backup is made.
    server = RunningServer(tmp_path, *options, "--workers", "0")
    with nginx(tmp_path, port, behind) as browser.verify:
        with server:
            link, marker_link = server.links["s1"], server.marker_link
            assert link.startswith(f"https://localhost:{port}/")
            assert browser.get(marker_link).status_code == 200
            assert [cookie.secure for cookie in browser.cookies] == [True]
            bearer = {"Authorization": f"Bearer {link.rpartition('=')[2]}"}
            text = sums_notebook(BUGGY)["sums.ipynb"] + " " * 3_000_000
            body = {"files": {"sums.ipynb": base64.b64encode(text.encode()).decode()}}
            receipt = browser.post(f"{server.url}/api/hand-ins", json=body, headers=bearer).json()

            run("guesskit", "backup", server.out, backup, cwd=tmp_path)
            refusal = run("guesskit", "backup", backup, server.out, cwd=tmp_path, status=2)
            assert "has a gradebook already" in refusal
        assert browser.get(link).status_code == 502  # nginx would log this request in full.

        shutil.rmtree(server.out)
        server.out, server.options = backup, ["--course", server.course, "--workers", "1"]
        with server, open_folder(backup) as book:
            assert (server.links["s1"], server.marker_link) == (link, marker_link)
            wait_for(lambda: not book.receipts.unfinished())
            again = browser.get(f"{server.url}/api/hand-ins/1", headers=bearer).json()
    assert (again["time"], again["digest"]) == (receipt["time"], receipt["digest"])
    assert "Line 2" in again["stages"][0]["text"]
    [result] = json.loads((backup / "results.json").read_text())["submissions"]
    assert (result["student"], result["score"]) == ("s1", 2)
    assert (backup / "gradebook.sqlite").stat().st_mode & 0o077 == 0

    logs = "".join(path.read_text() for path in [server.log, *tmp_path.glob("*.log")])
    assert "GET /student 502" in logs
    assert not [one for one in (link, marker_link) if one.rpartition("=")[2] in logs]


@pytest.mark.slow
def test_the_instructor_hears_of_a_failing_reference_before_any_student_comes(open_school):
    wrong = {"reference_solution/lists.py": "def count(words):\n    return 7\n"}
    school = open_school(files=wrong)
    worker, deadline = school.workers[0], time.monotonic() + 120
    while not school.site.grading_problem and time.monotonic() < deadline:
        school.now += 0.1
        school.dispatch()
        worker.run_once(0.05)
        worker.build_releases()
    problem = school.site.grading_problem
    assert "of `lists` cannot be built" in problem and "the reference fails `test_words`" in problem
    assert "cannot be built" in school.marker.text()
