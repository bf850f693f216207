"""The queue on SQLite, Redis and PostgreSQL: its signatures, its failures and its credentials."""

import logging
import os
import pickle
import shutil
import subprocess
import sys
import traceback
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from commands import run
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.database import as_json
from guesskit.gradebook.storage.receipts import PublicResult
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from guesskit.sandbox import guards
from guesskit.web.jobs import worker as worker_module
from guesskit.web.jobs.credentials import ADDRESS, QueueSettings, read_credentials
from guesskit.web.jobs.credentials import KEY as KEY_NAME
from guesskit.web.jobs.dispatcher import Dispatcher
from guesskit.web.jobs.messages import PACK_KINDS, WITH_PACK, Order, Reply, Status
from guesskit.web.jobs.queue import JobQueue, QueueDown
from guesskit.web.server.grading import choose_queue, worker_settings
from web.server.queue_services import KEY, PASSWORD, Postgres, Redis
from web.server.running import RunningServer, wait_for
from web.server.school import BUGGY, FILES, RIGHT, sums_notebook, write_course

pytestmark = pytest.mark.slow

SECRETS = ("7731", "made/up", "made%2Fup", KEY)


@pytest.fixture(
    scope="module", params=[nullcontext, Redis, Postgres], ids=["sqlite", "redis", "pg"]
)
def service(request):
    with request.param() as service:
        yield service


@pytest.fixture
def school(school, service):
    """A school with only a worker for public results, on the `service`."""
    school.close()
    school.settings = worker_settings(school.site, 1, service and QueueSettings(service.url, ""))
    school.queue = JobQueue(school.settings.queue)
    school.dispatcher = Dispatcher(school.queue, lambda: school.now)
    school.workers = [school.new_worker({WITH_PACK: 1})]
    with closing(school.queue):
        yield school


def passes(school, student, number):
    return [stage["passes"] for stage in school.students[student].attempt(number)["stages"]]


def test_a_queue_that_is_down_or_damaged_blocks_no_receipt_and_loses_nothing(school, service):
    path = Path(school.settings.queue.url)
    damages = [service and service.kill]
    if not service:
        damages = [lambda: path.write_bytes(os.urandom(9000)), lambda: path.write_bytes(b"")]
        damages.append(lambda: shutil.rmtree(path.parent))
    school.work(PACK_KINDS)
    for count, damage in enumerate(damages):
        first = school.students["s1"].hand_in(sums_notebook(f"{RIGHT}# {count}"))["receipt"]
        school.dispatch()  # Its job is now in the queue.
        damage()
        second = school.students["s2"].hand_in(sums_notebook(f"{RIGHT}# {count}"))["receipt"]
        for step in (school.dispatch, school.workers[0].run_once):
            with pytest.raises(QueueDown, match="it is down") if service else suppress(QueueDown):
                step()
        if service:
            service.start()
        for _ in range(3):
            school.now += 4
            school.workers[0].run_once()
            school.work(PACK_KINDS)
        assert passes(school, "s1", first) == passes(school, "s2", second) == [True]


class Pickled:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_an_unsigned_altered_replayed_or_pickled_message_does_nothing(school, tmp_path, caplog):
    queue, [worker] = school.queue, school.workers

    def waiting(name):
        return [bytes(data) for data in queue._call(name, "enqueued_items")]

    def forge(name, message, genuine):
        other_key = JobQueue(replace(school.settings.queue, key=KEY))._signer(name)
        text = as_json(message).encode()
        forged = [text, other_key.sign(text), queue._signer("another").sign(text), b""]
        forged += [text + b"." + genuine.rpartition(b".")[2], pickle.dumps(Pickled(tmp_path / "x"))]
        for data in forged:
            queue._call(name, "enqueue", data)
        return len(forged)

    school.work(PACK_KINDS)
    school.now += 1
    worker.run_once()
    [old_status] = waiting("statuses")
    school.students["s1"].hand_in(sums_notebook(BUGGY))
    school.dispatch()
    [old_order] = waiting(worker.id)
    [sent] = school.dispatcher._sent.values()

    # The forgeries say that the job has passed, and that it is to be stopped.
    reply = Reply(sent.job.id, "done", public=PublicResult(notes=["forged"]))
    status = replace(sent.worker.status, number=10**6, replies=[reply])
    count = forge("statuses", status, old_status)
    count += forge(worker.id, Order("new", stop=[sent.job.id]), old_order)
    school.work(PACK_KINDS)
    assert passes(school, "s1", 1) == [False]
    assert caplog.text.count("signature is wrong") == count
    assert not (tmp_path / "x").exists()

    queue._call(worker.id, "enqueue", old_order)
    worker.run_once()
    assert worker.is_idle and not waiting("statuses")
    for dispatcher in (school.dispatcher, Dispatcher(queue)):  # It is so after a restart, too.
        queue._call("statuses", "enqueue", old_status)
        dispatcher.workers.expect(replace(dispatcher.workers.welcome), "")
        assert not list(dispatcher.workers.take_statuses())


def test_no_error_shows_the_credentials(service, caplog):
    caplog.set_level(logging.DEBUG)
    if service:
        encoded = service.url.rpartition("@")[0].rpartition(":")[2]
        causes = {service.url.replace("7731", "77310"): "refuses the user or the password"}
        for password in ("7731%zz", "7731[", "7731 x"):  # These are not valid in an address.
            causes[service.url.replace(encoded, password)] = "cannot be used"
        causes[f"{service.url}?7731=1"] = "address may be wrong"
    else:
        causes = {"/proc/made/up/7731": "cannot be used"}
    for url, cause in causes.items():
        settings = QueueSettings(url, KEY)
        with pytest.raises(QueueDown, match=cause) as raised:
            JobQueue(settings).report(Status("a", 1, "", "", "", {}))
        assert raised.value.__context__ is None
        shown = "".join(traceback.format_exception(raised.value)) + repr(settings) + caplog.text
        assert not [secret for secret in SECRETS if secret in shown]


def test_credentials_come_from_a_private_file_or_the_environment(tmp_path, monkeypatch, caplog):
    url, file = "redis://:7731@127.0.0.1:1/0?db=0", tmp_path / "queue"
    monkeypatch.setenv(ADDRESS, url)
    monkeypatch.setenv(KEY_NAME, KEY)
    settings = choose_queue(None)
    assert settings == QueueSettings(url, KEY)
    assert not {ADDRESS, KEY_NAME} & os.environ.keys()
    file.write_bytes(settings.as_file())
    file.chmod(0o640)
    with pytest.raises(GuesskitError, match="chmod 600"):
        read_credentials(file)
    file.chmod(0o600)
    assert read_credentials(file) == settings
    file.write_text(f"# Our queue\n{url}\n")
    assert choose_queue(str(file)) == QueueSettings(url, "")
    assert not caplog.text
    assert choose_queue(url).url == url
    assert "password on a command line" in caplog.text
    for mistyped in ("rediss:/:7731@host", "amqp://:7731@host"):
        with pytest.raises(GuesskitError) as raised:
            choose_queue(mistyped)
        assert "7731" not in str(raised.value) + caplog.text
    assert "--credentials" in run("guesskit", "worker", cwd=tmp_path, status=2)


def test_a_worker_refuses_to_start_if_its_probe_fails(tmp_path, monkeypatch):
    write_course(tmp_path / "course")
    for name, value in (
        (ADDRESS, "redis://127.0.0.1:1"),
        (KEY_NAME, KEY),
        ("GUESSKIT_UNCONTAINED", "1"),
    ):
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(guards, "missing_guard_names", lambda *private: ("network",))
    monkeypatch.setattr(worker_module, "_work", lambda *_: pytest.fail("It has started."))
    with pytest.raises(GuesskitError, match="can use the network"):
        worker_module.run_worker(tmp_path / "course", None, 1, tmp_path / "cache")


SPY = """
import os, socket

def connect():
    return socket.create_connection(("127.0.0.1", {port}), 5) and "connected"

def total(prices):
    looks = [connect, lambda: [value for name, value in os.environ.items() if "QUEUE" in name]]
    looks += [lambda path=path: open(path, "rb").read(300) for path in {paths!r}]
    found = []
    for look in looks:
        try:
            found.append(look())
        except OSError:
            pass
    return "Tried %d, and found %r." % (len(looks), [one for one in found if one])
"""


def test_a_worker_grades_for_a_server_and_student_code_cannot_reach_the_queue(
    tmp_path, monkeypatch
):
    def start_worker(*options, **variables):
        command = [sys.executable, "-m", "guesskit", "worker", "--course", far / "course", *options]
        variables |= {"XDG_CACHE_HOME": str(far)}
        with (far / "log").open("a") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | variables)

    far, checks = tmp_path / "far", "assignments/sums/checks.py"
    write_course(far / "course", {checks: FILES[checks] + "# An old copy\n"})
    with Redis() as redis:
        (tmp_path / "queue").write_text(f"{redis.url}\n")
        (tmp_path / "queue").chmod(0o600)
        with RunningServer(tmp_path, "--queue", tmp_path / "queue", "--workers", "0") as server:
            file = server.out / "worker.env"
            assert file.stat().st_mode & 0o077 == 0
            shutil.copy(file, far)
            variables = dict(line.split("=", 1) for line in file.read_text().splitlines())
            worker = start_worker("--credentials", far / "worker.env", **variables)
            try:
                processes = [server.process.pid, worker.pid]
                paths = [str(path) for path in (file, far / "worker.env", tmp_path / "queue")]
                paths += [str(server.out / "gradebook.sqlite")]
                for name in ("environ", "cmdline", "maps", "mem"):
                    paths += [f"/proc/{pid}/{name}" for pid in processes]
                server.hand_in("s1", sums_notebook(SPY.format(port=redis.port, paths=paths)))
                for log in (server.log, far / "log"):
                    wait_for(lambda log=log: f"in the file {checks}" in log.read_text(), 40)

                redis.kill()
                server.hand_in("s2", sums_notebook())
                wait_for(lambda: "it is down" in server.log.read_text())
                write_course(far / "course")
                redis.start()
                assert "Tried 14, and found []." in server.result("s1", 1)["stages"][0]["text"]
                with open_folder(server.out) as book:
                    wait_for(lambda: not book.receipts.get(2).waiting)
            finally:
                worker.terminate()
                assert worker.wait() == 0, (far / "log").read_text()
    result = rewrite_reports(server.out).results[1]
    assert (result.student, result.score, result.provisional) == ("s2", 10, False)
    logs = server.log.read_text() + (far / "log").read_text()
    assert not [word for word in (*SECRETS, variables[KEY_NAME], "Traceback") if word in logs]
    assert PASSWORD not in logs
