"""A class whose queue and lanes are simulated, so that a test controls every message and second.

The dispatcher, the workers and the gradebook are real. So are reading and grading, but each
program is graded only once. A hand-in's code says how long it takes: `# takes 60 seconds`.
"""

import os
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from guesskit.gradebook.storage.receipts import PublicResult
from guesskit.instructor.folder import open_folder
from guesskit.web.jobs import worker as worker_module
from guesskit.web.jobs.dispatcher import Dispatcher
from guesskit.web.jobs.lanes import purpose_of
from guesskit.web.jobs.messages import GRADE, PACK_KINDS, READ, Reply, to_bytes
from guesskit.web.jobs.queue import JobQueue
from guesskit.web.jobs.tasks import JobRunner
from guesskit.web.jobs.worker import lanes_for
from guesskit.web.server.grading import dispatch_once
from web.server.school import RIGHT, School, sums_notebook

ROSTER = "username,name\n" + "".join(f"s{n},Made-up {n}\n" for n in range(1, 9))
TICK = 0.25
_GRADED = {}


def code_of(job):
    texts = [to_bytes(text).decode() for text in job.originals]
    return "".join(texts + [cell.source for one in job.programs for cell in one.cells])


class Simulation:
    """`deliver` gets each queue's list and a new message. `outcome` may replace a job's reply."""

    def __init__(self, folder, patch):
        self.queues, self.started, self.workers = defaultdict(list), [], []
        self.deliver, self.outcome = list.append, lambda job, worker: None
        patch.setattr(JobQueue, "_call", lambda _, *arguments: self._call(*arguments))
        patch.setattr(JobQueue, "forget", lambda _, name: self.queues.pop(name, None))
        patch.setattr(worker_module, "Lane", lambda job, runner: _Lane(self, job, runner))
        self.school = School(folder, ROSTER)
        self.school.site.hand_in_rate.most = 1000
        self._opened = open_folder(self.school.out)
        self.book = self._opened.__enter__()

    def close(self):
        for worker in self.workers:
            worker.close()
        self._opened.__exit__(None, None, None)

    def add_worker(self, **settings):
        self.workers.append(self.school.new_worker(lanes_for(1), **settings))
        return self.workers[-1]

    def restart_server(self):
        self.school.dispatcher = Dispatcher(self.school.queue, lambda: self.school.now)

    def hand_in(self, student, code=RIGHT, note=""):
        files = sums_notebook(f"{code}# {note} by {student}, at {self.school.now}\n")
        return self.school.students[student].hand_in(files, "sums")["receipt"]

    def tick(self):
        self.school.now += TICK
        dispatch_once(self.school.site, self.school.dispatcher, self.book)
        for worker in self.workers:
            self.running_on = worker
            worker.run_once()

    def run_until(self, is_reached, most=600):
        """Return how many seconds pass until then."""
        began = self.school.now
        while not is_reached():
            assert self.school.now - began < most, self.school.site.grading_problem
            self.tick()
        return self.school.now - began

    def finish(self):
        return self.run_until(lambda: not self.book.receipts.unfinished())

    def wait(self, seconds):
        end = self.school.now + seconds
        self.run_until(lambda: self.school.now >= end)

    def _call(self, name, method, *arguments):
        queue = self.queues[name]
        if method == "enqueue":
            return self.deliver(queue, *arguments)
        return len(queue) if method == "queue_size" else queue.pop(0) if queue else None


class _Lane:
    def __init__(self, simulation, job, runner):
        self.purpose, self.job, self.has_ended = purpose_of(job), "", False
        self.connection = Path(os.devnull).open()  # noqa: SIM115 It is always ready.
        self._simulation, self._runner, self._worker = simulation, runner, simulation.running_on

    @property
    def is_long(self):
        return self._simulation.school.now > self._began + 2

    def start(self, job):
        self.job, self._job, self._began = job.id, job, self._simulation.school.now
        takes = re.search(r"takes (\d+) seconds", code_of(job))
        self._seconds = int(takes[1]) if takes and job.kind != READ else TICK
        self._simulation.started.append((job, self._worker))

    def take_reply(self):
        if not self.job or self._simulation.school.now < self._began + self._seconds:
            return None
        self.job = ""
        return self._simulation.outcome(self._job, self._worker) or self._run(self._job)

    def end(self):
        self.job, self.has_ended = "", True
        self.connection.close()

    def _run(self, job):
        if job.kind in PACK_KINDS:  # The result shows which files it is for.
            return Reply(job.id, "done", public=PublicResult(notes=[code_of(job)]))
        if job.kind == READ:
            return self._runner.run(job)
        if job.kind != GRADE:
            return Reply(job.id, "done", programs=job.programs)
        return Reply(job.id, "done", programs=[self._graded(job, one) for one in job.programs])

    def _graded(self, job, program):
        key = re.sub("#.*", "", "".join(cell.source for cell in program.cells))
        if key not in _GRADED:
            runner = JobRunner(self._runner._version, self._runner._cache, [])
            [done] = runner.run(replace(job, programs=[program])).programs
            _GRADED[key] = done.results
            runner.close()
        return replace(program, results=_GRADED[key])


@pytest.fixture
def simulation(tmp_path, monkeypatch):
    """Replace the queue and the lanes."""
    simulation = Simulation(tmp_path, monkeypatch)
    yield simulation
    simulation.close()
