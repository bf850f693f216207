"""Run the dispatcher in a background thread, and start the server's own worker."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from guesskit._util.atomic import write_privately
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import open_folder
from guesskit.web.jobs.credentials import CREDENTIALS_FILE, SQLITE, QueueSettings, read_credentials
from guesskit.web.jobs.dispatcher import Dispatcher
from guesskit.web.jobs.queue import JobQueue
from guesskit.web.jobs.receipt_jobs import ReceiptJobs
from guesskit.web.jobs.worker import OwnWorker, WorkerSettings, lanes_for
from guesskit.web.server.hand_ins.standing import is_open
from guesskit.web.server.site import CourseSite
from guesskit.web.serving import in_background

_QUEUE_FILE = ".queue/queue.sqlite"
_BUSY_SECONDS, _IDLE_SECONDS = 0.02, 0.5  # how long to wait between two looks at the queue
_WATCH_SECONDS = 1  # how often to look for edits to the course
_STOPPING_SECONDS = 15  # The dispatcher may be waiting for a queue that does not answer.


def choose_queue(option: str | None) -> QueueSettings:
    """Return the credentials from `--queue`, which is an address or a file, or the environment."""
    if option and "://" not in option:
        return read_credentials(Path(option))
    if option and ("password=" in option or ":" in option.partition("://")[2].rpartition("@")[0]):
        logging.warning(
            "Others on this machine can read a password on a command line. Put the queue's address "
            "in a file, and give that to --queue."
        )
    return read_credentials(None, option or "")


def worker_settings(
    site: CourseSite, cores: int = 1, queue: QueueSettings | None = None
) -> WorkerSettings:
    """Return the settings of the server's own worker. By default, the queue is an SQLite file."""
    with open_folder(site.folder) as book, book.writing():
        key = (queue and queue.key) or book.meta("queue_key") or secrets.token_hex(32)
        book.set_meta("queue_key", key)
    folder = site.folder.absolute()
    queue = QueueSettings((queue and queue.url) or str(folder / _QUEUE_FILE), key)
    cache = site.releases.absolute()
    return WorkerSettings(queue, site.watcher.folder, cache, [folder], lanes_for(cores))


@contextmanager
def grading_in_background(
    site: CourseSite, workers: int, queue: QueueSettings | None = None
) -> Iterator[None]:
    """Grade hand-ins until the block ends, on that many cores here and on any other workers."""
    settings = worker_settings(site, workers, queue)
    if settings.queue.service == SQLITE:
        Path(settings.queue.url).unlink(missing_ok=True)  # Its messages are from the last run.
    else:
        write_privately(site.folder / CREDENTIALS_FILE, settings.queue.as_file())
    own = OwnWorker(settings) if workers else None
    dispatch = partial(_dispatch, site, JobQueue(settings.queue), own)
    try:
        with in_background(dispatch, site.wake_up, _STOPPING_SECONDS):
            yield
    finally:
        if own:
            own.close()


def dispatch_once(site: CourseSite, dispatcher: Dispatcher, book: Gradebook) -> None:
    """Run one round of the dispatcher, and keep its problems for the live page."""
    site.update_links_file(book)
    version = site.watcher.version
    names = [one.name for one in version.course.assignments if is_open(version.course, one)]
    if {*names} == {*(expected := dispatcher.workers.welcome.assignments)}:
        names = expected
    elif last := book.receipts.get(book.receipts.next_number() - 1):
        names.sort(key=lambda name: name != last.assignment)
    dispatcher.run_once(ReceiptJobs(book, version, site.class_list(book).people), names)
    _show_problems(site, [site.watcher.error] if site.watcher.error else dispatcher.problems)


def _dispatch(
    site: CourseSite, queue: JobQueue, own: OwnWorker | None, stop: threading.Event
) -> None:
    """Run the dispatcher. After an error, such as a full disk or a queue that is down, go on."""
    dispatcher, watched = Dispatcher(queue), 0.0
    while not stop.is_set():
        try:
            with open_folder(site.folder) as book, closing(queue):
                while not stop.is_set():
                    site.wake_up.clear()
                    if time.monotonic() - watched > _WATCH_SECONDS:
                        watched = time.monotonic()
                        if site.watcher.refresh() and not site.watcher.error:
                            site.marking.forget_class()
                    if own and not site.watcher.error and (ended := own.keep_running()):
                        dispatcher.workers.remove(ended)
                    dispatch_once(site, dispatcher, book)
                    site.wake_up.wait(_IDLE_SECONDS if dispatcher.is_idle else _BUSY_SECONDS)
        except Exception as error:
            _show_problems(site, [f"Grading is paused, and hand-ins are kept. {error}"])
            stop.wait(1)


def _show_problems(site: CourseSite, problems: list[str]) -> None:
    """Keep the problems for the live page, and log those that are new."""
    for problem in problems:
        if problem not in site.grading_problem:
            logging.warning(problem)
    site.grading_problem = "\n".join(problems)
