"""Keep the course server's hand-ins moving through the queue, in a thread of its own."""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import open_folder
from guesskit.web.jobs.dispatcher import Dispatcher
from guesskit.web.jobs.queue import JobQueue, QueueSettings
from guesskit.web.jobs.releases import start_building
from guesskit.web.jobs.steps import Steps
from guesskit.web.jobs.worker import WorkerSettings, running_workers
from guesskit.web.server.site import CourseSite
from guesskit.web.server.standing import is_open

_QUEUE_FILE = ".queue/queue.sqlite"
_BUSY_SECONDS, _IDLE_SECONDS = 0.03, 1  # how long to wait between two looks at the queue
_WATCH_SECONDS = 1  # how often to look for edits to the course


def worker_settings(site: CourseSite) -> WorkerSettings:
    with open_folder(site.folder) as book, book.writing():
        book.set_meta("queue_key", key := book.meta("queue_key") or secrets.token_hex(32))
    path = (site.folder / _QUEUE_FILE).absolute()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    queue, cache = QueueSettings(str(path), key), site.releases.absolute()
    return WorkerSettings(queue, site.watcher.folder, cache, [site.folder.absolute()])


@contextmanager
def grading_in_background(site: CourseSite, workers: int) -> Iterator[None]:
    """Grade hand-ins until the block ends, with enough processes for that many cores."""
    settings, stop = worker_settings(site), threading.Event()
    dispatcher = Dispatcher(JobQueue(settings.queue))
    thread = threading.Thread(target=_dispatch, args=[site, dispatcher, stop], daemon=True)
    with running_workers(settings, workers):
        _build_releases(site)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            site.wake_up.set()
            thread.join()


def dispatch_once(site: CourseSite, dispatcher: Dispatcher, book: Gradebook) -> None:
    dispatcher.run_once(Steps(book, site.watcher.version, site.class_list(book).people))
    site.grading_problem = site.watcher.error or dispatcher.problem


def _dispatch(site: CourseSite, dispatcher: Dispatcher, stop: threading.Event) -> None:
    """Run the dispatcher. After an error, such as a full disk or a queue that is down, go on."""
    watched = 0.0
    while not stop.is_set():
        try:
            with open_folder(site.folder) as book:
                while not stop.is_set():
                    site.wake_up.clear()
                    if time.monotonic() - watched > _WATCH_SECONDS:
                        watched = time.monotonic()
                        if site.watcher.refresh() and not site.watcher.error:
                            site.marking.forget_class()
                    dispatch_once(site, dispatcher, book)
                    site.wake_up.wait(_IDLE_SECONDS if dispatcher.is_idle else _BUSY_SECONDS)
        except Exception as error:
            if (problem := f"Grading is paused: {error}") != site.grading_problem:
                logging.error(problem)
            site.grading_problem = problem
            stop.wait(1)


def _build_releases(site: CourseSite) -> None:
    """Build the open assignments' lessons and packs now, so that no student waits for that."""
    names = [one.name for one in site.course.assignments if is_open(site.course, one)]
    builder = start_building(site.watcher.version, names, site.releases.absolute())
    threading.Thread(target=builder.communicate, daemon=True).start()
