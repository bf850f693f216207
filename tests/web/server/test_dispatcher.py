"""The dispatcher loses nothing and is fair, whatever the queue and the workers do."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from guesskit.results.records import Doubt, ExerciseResult
from guesskit.web.jobs.messages import GRADE, PUBLIC, READ, Reply
from guesskit.web.jobs.receipt_jobs import ReceiptJobs
from web.server.school import BUGGY, RIGHT, SLY, write_course
from web.server.simulated import code_of, simulation  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.slow

SCORES = {RIGHT: 10, SLY: 6, BUGGY: 2}
ENDLESS = "takes 60 seconds"


def scores(simulation):
    results = simulation.school.results().items()
    return {student: None if r.provisional else r.score for (student, _), r in results}


def is_checked(simulation, number):
    return lambda: simulation.book.receipts.public(number)


def is_graded(simulation, number):
    return lambda: not {READ, GRADE}.intersection(simulation.book.receipts.get(number).waiting)


@pytest.mark.parametrize("seed", range(3))
def test_lost_late_and_doubled_messages_and_restarts_change_no_result(
    simulation, seed, monkeypatch
):
    rng, late, sent, expected, stored = random.Random(seed), [], {}, {}, Counter()

    def deliver(queue, message):
        for _ in range(rng.choices([0, 1, 2], [1, 12, 1])[0]):
            delay = rng.choices([0, 1, 15], [12, 1, 1])[0]
            late.append((simulation.school.now + delay, queue, message))

    def store(steps, receipt, job, *arguments, store=ReceiptJobs.store, **options):
        stored[receipt.number, job.kind] += 1
        return store(steps, receipt, job, *arguments, **options)

    def tick():
        simulation.tick()
        for item in [item for item in late if item[0] <= simulation.school.now]:
            late.remove(item)
            item[1].append(item[2])

    monkeypatch.setattr(ReceiptJobs, "store", store)
    simulation.deliver = deliver
    simulation.outcome = lambda job, _: rng.random() < 0.08 and Reply(job.id, "failed", "killed")
    simulation.add_worker(), simulation.add_worker()
    for _ in range(240):
        event = rng.choices(["none", "hand in", "server", "worker", "queue"], [85, 10, 1, 2, 1])[0]
        if event == "hand in":
            student, code = rng.choice([*simulation.school.students]), rng.choice([*SCORES])
            note = f"takes {rng.choice([1, 1, 1, 6])} seconds"
            sent[simulation.hand_in(student, code, note)] = f"{student}, at {simulation.school.now}"
            expected[student] = SCORES[code]
        elif event == "server":
            simulation.restart_server()
        elif event == "worker":  # It is killed, so it says nothing.
            killed = simulation.workers.pop(rng.randrange(2))
            killed._end_lanes(killed.lanes)
            simulation.add_worker()
        elif event == "queue":
            for queue in simulation.queues.values():
                queue.clear()
        tick()
    assert all(score in (None, expected[one]) for one, score in scores(simulation).items())

    simulation.outcome = lambda job, _: None
    while simulation.book.receipts.unfinished():
        assert simulation.school.now < 1000
        tick()
    assert scores(simulation) == expected
    assert len(simulation.book.hand_ins()) == len(sent) > 10
    for number, words in sent.items():
        assert words in simulation.book.receipts.public(number).notes[0]
        assert stored[number, PUBLIC] == stored[number, READ] == 1


def test_slow_students_who_fill_every_lane_delay_another_only_briefly(simulation):
    simulation.add_worker()
    simulation.wait(1)
    for student in ["s1", "s2", "s3", "s4", "s5"] * 3:
        simulation.hand_in(student, note=ENDLESS)
        simulation.school.now += 0.01
    number = simulation.hand_in("s6")
    assert simulation.run_until(is_checked(simulation, number)) < 10
    assert simulation.run_until(is_graded(simulation, number)) < 15
    for _ in range(6):  # Each of their later hand-ins can hold a lane for only a few seconds.
        simulation.wait(15)
        assert simulation.run_until(is_checked(simulation, simulation.hand_in("s7"))) < 6
    simulation.finish()
    assert set(scores(simulation).values()) == {10}
    runs = Counter(code_of(job) for job, _ in simulation.started if job.kind == PUBLIC)
    assert max(runs.values()) == 2  # Some were stopped, but none twice.


def test_a_student_has_one_job_of_each_lane_at_a_time(simulation):
    worker = simulation.add_worker()
    for _ in range(4):
        simulation.hand_in("s1", note=ENDLESS)
        simulation.wait(5)
    assert sorted(lane.purpose[1] for lane in worker.lanes if lane.job) == ["course", "pack"]


def test_a_worker_with_another_version_gets_no_job_and_both_sides_say_why(simulation, tmp_path):
    school, said, checks = simulation.school, [], "assignments/lists/checks.py"
    write_course(tmp_path / "old", {checks: (school.course / checks).read_text() + "# old\n"})
    other = simulation.add_worker(course_folder=tmp_path / "old", name="Far", say=said.append)
    other._watcher.version.description.update(
        {"the package huey": "1.0", "guesskit's own code": ""}
    )
    simulation.add_worker()
    simulation.wait(5)
    assert simulation.run_until(is_checked(simulation, simulation.hand_in("s1"))) <= 1
    assert other not in [worker for _, worker in simulation.started]
    assert school.site.grading_problem == said[-1]
    for words in (
        "Far refuses",
        checks,
        "`lists`",
        "guesskit's own",
        "huey (1.0 on the worker, 3.",
    ):
        assert words in said[-1]
    assert "sums" not in said[-1]

    write_course(tmp_path / "old")
    simulation.wait(3)
    assert (school.site.grading_problem, "now has" in said[-1]) == ("", True)


@pytest.mark.parametrize("state", ["refused", "failed"])
def test_a_broken_worker_costs_no_job_its_turn(simulation, state):
    broken = simulation.add_worker(name="Far")
    simulation.outcome = lambda job, worker: worker is broken and Reply(job.id, state, "No disk.")
    simulation.add_worker()
    simulation.wait(1)
    numbers = [simulation.hand_in(student) for student in simulation.school.students]
    assert simulation.run_until(lambda: all(is_checked(simulation, n)() for n in numbers)) < 3
    simulation.finish()
    assert set(scores(simulation).values()) == {10}
    problem = simulation.school.site.grading_problem
    assert problem == ("Far cannot grade `sums`: No disk." if state == "refused" else "")
    simulation.started.clear()
    simulation.hand_in("s1")
    simulation.finish()
    assert broken not in [worker for _, worker in simulation.started]


@pytest.mark.parametrize("change", ["restart", "edit"])
def test_work_that_was_given_up_is_tried_again(simulation, change):
    school = simulation.school
    simulation.add_worker()
    simulation.outcome = lambda job, _: "odd" in code_of(job) and Reply(job.id, "failed", "Oops")
    number, _ = simulation.hand_in("s1", note="odd"), simulation.hand_in("s2")
    simulation.finish()
    assert scores(simulation) == {"s1": None, "s2": 10}
    assert "Receipt 1 could not be graded: Oops." in school.site.grading_problem
    assert "could not be run" in school.students["s1"].attempt(number)["notes"][0]

    simulation.outcome = lambda job, _: None
    simulation.restart_server() if change == "restart" else school.edit_course(seed=5)
    simulation.wait(5)
    assert scores(simulation)["s1"] == 10
    assert "odd by s1" in simulation.book.receipts.public(number).notes[0]
    assert not school.site.grading_problem


@pytest.mark.parametrize(("stalls", "score"), [(1, 10), (9, None)])
def test_a_stalled_grade_is_repeated_once_when_the_machine_is_quiet(simulation, stalls, score):
    tries = []

    def stall(job, worker):
        if job.kind != GRADE or "s1" not in code_of(job):
            return None
        tries.append(simulation.school.now)
        held = ExerciseResult(
            "total", "timeout", 0, 8, needs_review=True, doubts=[Doubt("stalled")]
        )
        programs = [replace(job.programs[0], results=[held])]
        return len(tries) <= stalls and Reply(job.id, "done", programs=programs)

    simulation.outcome = stall
    simulation.add_worker()
    simulation.hand_in("s1"), simulation.hand_in("s2", note="takes 20 seconds")
    simulation.finish()
    assert len(tries) == 2
    assert tries[0] < 5 < 20 < tries[1]
    assert scores(simulation) == {"s1": score, "s2": 10}
    assert not simulation.school.site.grading_problem


def test_an_attempt_that_was_replaced_before_its_grading_is_graded_if_it_counts(simulation):
    simulation.hand_in("s1"), simulation.hand_in("s1", BUGGY)
    simulation.add_worker()
    simulation.finish()
    assert scores(simulation) == {"s1": 2}
    simulation.school.edit_course(attempts={"counts": "best"})
    assert scores(simulation) == {"s1": None}
    simulation.wait(5)
    assert scores(simulation) == {"s1": 10}


def test_work_is_read_again_if_the_course_changes_before_it_is_graded(simulation):
    simulation.add_worker()
    number = simulation.hand_in("s1", note="takes 5 seconds")
    simulation.run_until(lambda: GRADE in [job.kind for job, _ in simulation.started])
    simulation.school.edit_course(seed=5)
    simulation.finish()
    manifest = simulation.book.receipts.get(number).manifest
    version = simulation.school.site.watcher.version
    assert simulation.book.blobs.entry_fingerprints()[manifest] == version.digest
    assert scores(simulation) == {"s1": 10}


def test_the_instructor_is_told_if_no_worker_runs(simulation):
    simulation.wait(20)
    assert not simulation.school.site.grading_problem
    simulation.hand_in("s1")
    simulation.wait(12)
    assert "no worker" in simulation.school.site.grading_problem


def test_the_time_that_the_course_was_broken_is_not_blamed_on_the_workers(simulation):
    school = simulation.school
    simulation.wait(1)
    (school.course / "course.yaml").write_text("stages: [")
    school.site.watcher.refresh()
    simulation.hand_in("s1")
    simulation.wait(12)
    school.edit_course()
    simulation.wait(1)
    assert not school.site.grading_problem
