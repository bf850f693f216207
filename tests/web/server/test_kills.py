"""A kill of any process loses no hand-in, leaves no orphan, and never gives a wrong result."""

import os
import signal
import threading
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from commands import run_here
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.jobs.messages import GRADE, PUBLIC, WITH_PACK
from guesskit.web.jobs.releases import find_or_build_release
from web.server.running import RunningServer, wait_for
from web.server.school import CHOICE, FILES, RIGHT, School, sums_notebook, write_course

pytestmark = pytest.mark.slow

# This is right. Its first call waits with a file open, by which a test can find its process.
NAP = """
import threading
def nap(calls=[]):
    if not calls:
        calls.append(1)
        with open("napping", "w"):
            threading.Event().wait(0.3)
"""
NAPPING = NAP + RIGHT.replace("    result = 0", "    nap()\n    result = 0")


def napping_below(pid):
    with suppress(psutil.Error, OSError):
        for process in psutil.Process(pid).children(recursive=True):
            if any(
                fd.readlink().name == "napping" for fd in Path(f"/proc/{process.pid}/fd").iterdir()
            ):
                return process
    return None


def line_from(pid, process):
    """Return the processes from the one with this id down to `process`."""
    line = [process, *process.parents()]
    return line[: [one.pid for one in line].index(pid) + 1][::-1]


def have_ended(processes):
    def is_running(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    with suppress(AssertionError):
        wait_for(lambda: not any(map(is_running, processes)), 10)
    assert not [*filter(is_running, processes)], processes
    return True


@pytest.fixture(scope="module")
def school(tmp_path_factory, releases):
    with closing(School(tmp_path_factory.mktemp("school"), releases=releases)) as school:
        school.site.hand_in_rate.most = 100
        yield school


@pytest.mark.parametrize("kind", [PUBLIC, GRADE])
@pytest.mark.parametrize(
    ("depth", "how"),
    [
        (0, signal.SIGTERM),
        (1, signal.SIGKILL),
        (2, signal.SIGKILL),
        (3, signal.SIGTERM),
        (4, signal.SIGKILL),
    ],
    ids=["lane", "zygotes' parent", "zygote", "sandbox", "its fork"],
)
def test_a_kill_in_the_middle_of_a_job_changes_no_result(school, kind, depth, how):
    student, worker = school.students["s1"], school.workers[kind == GRADE]
    number = student.hand_in(sums_notebook(f"{NAPPING}case = {kind!r}, {depth}"))["receipt"]

    def find_line():
        school.dispatch()
        worker.run_once()
        for lane in worker.lanes:
            if found := napping_below(lane.pid):
                return line_from(lane.pid, found)
        return None

    line = wait_for(find_line, 30)
    line[depth].send_signal(how)
    school.work()
    assert [stage["passes"] for stage in student.attempt(number)["stages"]] == [True]
    result = school.results()["s1", "sums"]
    assert (result.score, result.provisional) == (10, False)
    if depth == 1:  # That process is needed only to make a zygote, so the job went on.
        worker._end_lanes(worker.lanes)
    assert have_ended(line)  # Nothing that the lane has learnt is used again.


def test_code_that_ends_its_own_process_loses_its_points_for_good(school):
    code = RIGHT.replace("    result = 0", "    import os\n    os._exit(3)")
    number = school.students["s2"].hand_in(sums_notebook(code))["receipt"]
    school.work()
    assert "Python itself stop" in school.students["s2"].attempt(number)["stages"][0]["text"]
    result = school.results()["s2", "sums"]
    assert (result.score, result.provisional) == (2, False)


def test_a_job_is_run_again_if_the_course_is_edited_and_put_back_while_it_runs(school):
    number = school.students["s3"].hand_in(sums_notebook(f"{NAPPING}case = 'edit'"))["receipt"]

    def find_lane():
        school.dispatch()
        school.workers[0].run_once()
        return next((lane for lane in school.workers[0].lanes if napping_below(lane.pid)), None)

    lane = wait_for(find_lane)
    write_course(school.course, {"reference_solution/sums.py": "def total(:"})
    write_course(school.course)
    school.work()
    assert lane.has_ended
    assert school.students["s3"].attempt(number)["stages"][0]["passes"]


def test_endless_waits_in_every_lane_do_not_keep_another_student_waiting(open_school):
    school = open_school(limits={"call_seconds": 30})
    school.workers.append(worker := school.new_worker({WITH_PACK: 2}))
    endless = "import threading\ndef total(prices):\n    threading.Event().wait()\n"
    for student, code in ("s1", endless), ("s2", endless), ("s3", RIGHT):
        school.students[student].hand_in(sums_notebook(code))

    def is_checked():
        school.dispatch()
        worker.run_once()
        return school.students["s3"].attempt(3)["stages"]

    assert wait_for(is_checked)[0]["passes"]
    assert [school.students[f"s{n}"].attempt(n)["state"] for n in (1, 2)] == ["checking"] * 2


def kill_once(choose):
    """In a thread, kill the process that `choose` picks from the line down to a napping one."""

    def kill():
        choose(line_from(os.getpid(), wait_for(lambda: napping_below(os.getpid())))).kill()
        killed.set()

    killed = threading.Event()
    threading.Thread(target=kill, daemon=True).start()
    return killed


@pytest.mark.parametrize("depth", [1, -1], ids=["builder", "its sandbox"])
def test_a_release_is_built_again_after_a_kill(tmp_path, depth):
    reference = FILES["reference_solution/sums.py"].replace(RIGHT, NAPPING)
    write_course(tmp_path / "course", {"reference_solution/sums.py": reference})
    killed = kill_once(lambda line: line[depth])
    release = find_or_build_release(
        CourseWatcher(tmp_path / "course").version, "sums", tmp_path / "cache"
    )
    assert killed.is_set() and release.bundle.exists()


def test_a_kill_holds_a_score_of_guesskit_grade_until_the_next_run(tmp_path):
    def grade():
        run_here("grade", "in", "--course", "course", "--out", "out", "--no-repairs", cwd=tmp_path)
        return rewrite_reports(tmp_path / "out").results[0]

    write_course(tmp_path / "course")
    (tmp_path / "in/s1").mkdir(parents=True)
    (tmp_path / "in/s1/sums.ipynb").write_text(sums_notebook(NAPPING)["sums.ipynb"])
    kill_once(lambda line: line[-1])
    assert [doubt.code for doubt in grade().exercises[0].doubts] == ["killed"]
    assert ((result := grade()).score, result.provisional) == (10, False)


def test_a_kill_of_the_server_its_worker_or_all_of_them_loses_nothing(tmp_path):
    def hand_in_and_look(student, choice=CHOICE):
        server.hand_in(student, sums_notebook(f"{NAPPING}case = {student!r}", choice))
        line = line_from(server.process.pid, wait_for(lambda: napping_below(server.process.pid)))
        return line, line[0].children(recursive=True)

    server = RunningServer(tmp_path)
    server.popen_options = {"start_new_session": True}
    with server:
        line, below = hand_in_and_look("s1")
        line[1].kill()
        assert have_ended(below)
        assert server.result("s1", 1)["stages"][0]["passes"]

        below = hand_in_and_look("s2")[1]
        server.stop(signal.SIGKILL)
        assert have_ended(below)
        server.start()

        below = hand_in_and_look("s3", 'cheapest = "a"')[1]
        os.killpg(server.process.pid, signal.SIGKILL)
        server.process.wait()
        assert have_ended(below)
        server.start()

        with open_folder(server.out) as book:
            wait_for(lambda: not book.receipts.unfinished())
            assert len(book.hand_ins()) == 3
        shown = [server.result(f"s{n}", n)["stages"][0]["passes"] for n in (1, 2, 3)]
        below = psutil.Process(server.process.pid).children(recursive=True)
    assert have_ended(below)
    assert shown == [True] * 3
    results = rewrite_reports(server.out).results
    assert [(r.score, r.provisional) for r in results] == [(10, False), (10, False), (8, False)]
    assert "Traceback" not in server.log.read_text()
