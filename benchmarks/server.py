"""Time a real `guesskit serve` while a made-up class hands in twice, and check every result.

Usage: python benchmarks/server.py [--students N] [--seconds S] [--kills N] [--seed N] [--keep DIR]

The students use the client of `submit()`, and a marker keeps the live page open. With `--kills`,
the server or a process below it is killed at seeded moments, and the times have no target. The run
exits with 1 if it misses a target, or if anything is lost, doubled, wrong or left running.
"""

import argparse
import ast
import base64
import csv
import hashlib
import json
import math
import platform
import random
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import requests
from against_nbgrader import PROGRAMS, ROOT, by_guesskit, hand_in, made_up_class

from guesskit.checking.grade import open_grader
from guesskit.checking.workers import count_cores
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.course.locate import NOTEBOOKS, PACK_FOLDER
from guesskit.course.pack import load_pack
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from guesskit.intake.readers import read_work
from guesskit.student.submit.connection import NoReply, call
from guesskit.student.submit.links import Link
from guesskit.student.submit.steps import _poll

STAGE = "warmer_colder"
TARGETS = {"receipt": 0.3, "public result": 5}  # seconds, for 95% of the hand-ins
LIVE_SECONDS = 5  # as in the live page's script
PICTURE_BYTES = 30_000
LONGEST_WAIT = 900
LEVELS = ("server", "worker", "lane", "zygotes' parent", "zygote", "sandbox", "sandbox's fork")
KILLED_LEVELS = (0, 5, 1, 2, 4, 0, 6, 1, 3, 2)


@dataclass
class HandIn:
    student: str
    at: float  # seconds after the start
    text: str
    has_bug: bool
    receipt: dict | None = None
    seconds: dict | None = None  # from pressing the key to each thing that the student sees


def made_up_hand_ins(course, students, seconds, rng):
    """Return each student's two hand-ins. Exactly a quarter have a known mistake."""
    stage, count = course.stage(STAGE), 2 * students
    lesson, styles = notebook_json(course, stage), course.stage_file(stage, "alternatives")
    right = made_up_class(course, stage, lesson, len([*styles.glob("*.py")]) + 1, {"right": 1})
    mixed = made_up_class(course, stage, lesson, 150, {"right": 0.8, "wrong": 0.2})
    wrong = [text for text in mixed if text not in right]
    bugs = set(rng.sample(range(count), count // 4))
    times = [at for _ in range(students) for at in sorted(rng.uniform(0, seconds) for _ in "12")]
    texts = (
        personal(rng.choice(wrong if n in bugs else right), lesson, n, rng) for n in range(count)
    )
    made = [HandIn(f"s{n // 2:03}", times[n], text, n in bugs) for n, text in enumerate(texts)]
    return [made[n : n + 2] for n in range(0, count, 2)]


def personal(text, lesson, number, rng):
    """Return a notebook in which no answer is anybody else's, with the outputs of a whole run."""
    notebook, count = json.loads(text), 0
    for cell, given in zip(notebook["cells"], json.loads(lesson)["cells"], strict=True):
        if cell["cell_type"] != "code":
            continue
        if (source := "".join(cell["source"])) != "".join(given["source"]):
            cell["source"] = (source := with_own_names(source, number)).splitlines(keepends=True)
        shown = {"text/plain": "A line of output.\n" * 4}
        if source.startswith(("check(", "predict(", "play_my(")):
            shown["text/html"] = '<li class="gk-rule">A line of the result.</li>\n' * 25
        if source.startswith("if ready("):
            shown["image/png"] = base64.b64encode(rng.randbytes(PICTURE_BYTES)).decode()
        cell["execution_count"] = count = count + 1
        cell["outputs"] = [{"output_type": "display_data", "data": shown, "metadata": {}}]
    return json.dumps(notebook, indent=1)


def with_own_names(source, number):
    """Give each function a docstring and local variables of its own, so that no cache knows it."""
    tree = ast.parse(source)
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        nodes = [*ast.walk(function)]
        names = [node for node in nodes if isinstance(node, ast.Name)]
        own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        own -= {node.arg for node in nodes if isinstance(node, ast.arg)}
        own -= {
            n for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for n in node.names
        }
        for node in (node for node in names if node.id in own):
            node.id += f"_{number}"
        docstring = ast.Expr(ast.Constant(f"Made-up answer {number}."))
        function.body[: bool(ast.get_docstring(function))] = [docstring]
    return ast.unparse(tree)


class Server:
    """This runs `guesskit serve` with its defaults, and watches every process below it."""

    def __init__(self, folder, students):
        self.out, self.log, self.roster = folder / "out", folder / "log", folder / "roster.csv"
        self.roster.write_text(
            "".join(["username,name\n", *(f"{s},Made-up {s}\n" for s in students)])
        )
        self.seen, self.peak_bytes = set(), 0
        self.start()
        while "Ctrl+C" not in self.log.read_text():
            if self.process.poll() is not None:
                sys.exit(self.log.read_text())
            time.sleep(0.1)

    def start(self):
        command = [PROGRAMS / "guesskit", "serve", self.out, "--roster", self.roster, "--no-open"]
        with self.log.open("a") as log:
            self.process = psutil.Popen(command, cwd=ROOT, stdout=log, stderr=log)

    def links(self, name):
        return dict([*csv.reader((self.out / name).read_text("utf-8-sig").splitlines())][1:])

    def processes(self):
        found = []
        with suppress(psutil.Error):
            found = [self.process, *self.process.children(recursive=True)]
        self.seen.update(found)
        return found

    def processor_seconds(self):
        """Return the time of the server's own process, and that of all its processes together."""
        total = 0
        for process in self.processes():
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return sum(self.process.cpu_times()[:2]), total

    def wait_until_quiet(self):
        """Wait until the lessons are built, as they would be long before a deadline."""
        used = -1
        while (now := self.processor_seconds()[1]) - used > 0.2:
            used = now
            time.sleep(2)

    def measure_memory(self, finished):
        while not finished.wait(2):
            total = 0
            for process in self.processes():
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss  # Shared pages count only once.
            self.peak_bytes = max(self.peak_bytes, total)

    def kill_one(self, depth, how, rng):
        """Kill a process at this depth of `LEVELS`, and return its name. Start the server again."""
        end = time.monotonic() + 5
        while True:
            level = [self.process]
            with suppress(psutil.Error):
                for _ in range(depth):
                    level = [child for parent in level for child in parent.children()]
                if level:
                    self.processes()
                    rng.choice(level).send_signal(how)
                    break
            depth -= time.monotonic() > end  # Nothing is being graded, so there is none that deep.
            time.sleep(0.01)
        if not depth:
            self.process.wait()
            self.start()
        return LEVELS[depth]

    def stop(self):
        """Stop the server, and return the processes that it has left behind."""
        self.processes()
        self.process.terminate()
        self.process.wait()
        left = psutil.wait_procs(self.seen - {self.process}, 10)[1]
        return [process for process in left if process.status() != psutil.STATUS_ZOMBIE]


def again_until_answered(action):
    """Do as a student would who is told that no reply came."""
    end = time.monotonic() + LONGEST_WAIT
    while True:
        try:
            return action()
        except NoReply:
            if time.monotonic() > end:
                raise


def be_a_student(link, hand_ins, start, file, pool):
    """Hand in at the chosen times. The second hand-in does not wait for the first one's result."""

    def follow(one, began):
        while "marked line" not in one.seconds:
            for reply in _poll(link, one.receipt["receipt"]):
                if reply["state"] != "checking":
                    one.seconds.setdefault("public result", time.monotonic() - began)
                if reply["state"] == "done":
                    one.seconds["marked line"] = time.monotonic() - began
                    return
            if time.monotonic() - began > LONGEST_WAIT:
                raise TimeoutError(f"Receipt {one.receipt['receipt']} got no result.")

    following = []
    for one in hand_ins:
        time.sleep(max(0, start + one.at - time.monotonic()))
        began, files = time.monotonic(), {file: one.text.encode()}
        again_until_answered(lambda: call(link, "assignments"))
        one.receipt = again_until_answered(
            lambda f=files: call(link, "hand-ins", f, assignment=STAGE)
        )
        one.seconds = {"receipt": time.monotonic() - began}
        following.append(pool.submit(again_until_answered, lambda o=one, b=began: follow(o, b)))
    for future in following:
        future.result()


def keep_live_page_open(link, finished):
    """Return how long each load of the live page took."""
    browser, seconds = requests.Session(), []
    browser.trust_env = False
    browser.get(link, timeout=60).raise_for_status()
    while not finished.wait(LIVE_SECONDS):
        with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            page = browser.get(f"{link.partition('/?')[0]}/live", timeout=60)
            page.raise_for_status()
            seconds.append(page.elapsed.total_seconds())
    return seconds


def kill_at_times(server, count, start, seconds, rng):
    killed = []
    for number, at in enumerate(sorted(rng.uniform(0, seconds) for _ in range(count))):
        time.sleep(max(0, start + at - time.monotonic()))
        how = signal.SIGTERM if number % 3 == 2 else signal.SIGKILL
        killed.append(f"{server.kill_one(KILLED_LEVELS[number % 10], how, rng)} ({how.name})")
    return killed


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]


def run_class(server, stage, by_student, options, rng):
    """Let the class hand in, wait for the last grade, print the figures, and return any misses."""
    links = {
        key: Link(*link.split("/student?token=")) for key, link in server.links("links.csv").items()
    }
    everything, finished = [one for own in by_student for one in own], threading.Event()
    before, own_before = server.processor_seconds(), time.process_time()
    with ThreadPoolExecutor(3 * len(by_student) + 3) as pool:
        start = time.monotonic() + 1
        try:
            pool.submit(server.measure_memory, finished)
            live = pool.submit(keep_live_page_open, *server.links("markers.csv").values(), finished)
            kills = pool.submit(kill_at_times, server, options.kills, start, options.seconds, rng)
            students = [
                pool.submit(be_a_student, links[own[0].student], own, start, stage.notebook, pool)
                for own in by_student
            ]
            for future in [*students, kills]:
                future.result()
            with open_folder(server.out) as book:
                ends = {}
                for step, kinds in ("grade", {"read", "grade"}), ("repair", {"extras"}):
                    while any(kinds.intersection(r.waiting) for r in book.receipts.unfinished()):
                        if time.monotonic() - start > options.seconds + LONGEST_WAIT:
                            raise TimeoutError("Some hand-ins were never graded.")
                        time.sleep(0.25)
                    ends[step] = time.monotonic() - start - max(one.at for one in everything)
        finally:
            finished.set()
    rows = {name: [one.seconds[name] for one in everything] for name in TARGETS}
    rows["marked line"] = [one.seconds["marked line"] for one in everything if one.has_bug]
    rows["live page"] = live.result()
    print(f"  {'seconds':14} {'median':>7} {'95%':>7} {'most':>7}")
    for name, values in ((name, values) for name, values in rows.items() if values):
        print(f"  {name:14}", *(f"{percentile(values, share):7.2f}" for share in (0.5, 0.95, 1)))
    for step, seconds in ends.items():
        print(f"  The last {step} was stored within {seconds:.1f} s of the last hand-in.")
    print(f"  Peak memory: {server.peak_bytes / 2**20:.0f} MB")
    if options.kills:
        print(f"  Killed: {', '.join(kills.result())}")
        return []
    used = [b - a for a, b in zip(before, server.processor_seconds(), strict=True)]
    web, total, client = (
        s / len(everything) * 1000 for s in (*used, time.process_time() - own_before)
    )
    print(f"  Processor ms for each hand-in: {total:.0f}, of which {web:.0f} in the web server")
    print(f"  The made-up students and this script used {client:.0f} more.")
    late = [name for name, most in TARGETS.items() if percentile(rows[name], 0.95) > most]
    return [f"Fewer than 95% had their {name} within {TARGETS[name]} s." for name in late]


def check_records(server, stage, by_student, folder):
    """Compare what the server has stored with what was sent, and with grading the same files."""
    everything, faults = [one for own in by_student for one in own], []
    with open_folder(server.out) as book:
        stored = {r.number: r.digest for r in book.receipts.after()}
        public = {number: book.receipts.public(number) for number in stored}
        counted = len(book.hand_ins())
    sent = {
        one.receipt["receipt"]: hashlib.sha256(one.text.encode()).hexdigest() for one in everything
    }
    if stored != sent or not len(everything) == len(set(sent.values())) == counted:
        faults.append(f"{len(everything)} were handed in, but {counted} are stored, or others.")
    if any([one.receipt["attempt"] for one in own] != [1, 2] for own in by_student):
        faults.append("Somebody's attempts were not numbered 1 and 2.")

    hand_in(folder, stage, [(last.student, last.text) for _, last in by_student])
    graded = by_guesskit(folder, count_cores(), ["--no-repairs"])[1]
    expected = {key: (e["score"], e["needs_review"]) for key, e in graded.items()}
    results = [r for r in rewrite_reports(server.out).results if r.stage == STAGE]
    found = {(r.student, e.name): (e.score, e.needs_review) for r in results for e in r.exercises}
    if wrong := sorted(key for key in {*expected, *found} if expected.get(key) != found.get(key)):
        faults.append(f"{len(wrong)} scores differ from those of `guesskit grade`: {wrong[:5]}")
    held = sum(result.provisional for result in results)
    print(f"  {len(found) - len(wrong)} of {len(expected)} scores agree; {held} students are held.")

    pack, failing = load_pack(ROOT / NOTEBOOKS / PACK_FOLDER), 0
    with open_grader(pack, stages=[pack.stage(STAGE)], public_only=True) as grader:
        for one in everything:
            checked = grader.grade(pack.stage(STAGE), read_work("", one.text.encode()).cells)
            shown = [r for own in public[one.receipt["receipt"]].stages for r in own.results]
            failing += not all(result.is_done for result in checked)
            if [(r.score, r.status) for r in shown] != [(r.score, r.status) for r in checked]:
                faults.append(f"Receipt {one.receipt['receipt']} has a wrong public result.")
    marked = sum(any(r.repair for s in p.stages for r in s.results) for p in public.values())
    print(f"  {failing} of {len(everything)} fail a public rule, and {marked} have a marked line.")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--students", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=300, help="the time in which all hand in")
    parser.add_argument("--kills", type=int, default=0)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for all the files")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    course, rng = load_course(ROOT), random.Random(options.seed)
    by_student = made_up_hand_ins(course, options.students, options.seconds, rng)
    size = sum(len(one.text) for own in by_student for one in own) / 2 / options.students
    print(f"{count_cores()} cores, Python {platform.python_version()}, {platform.platform()}")
    print(
        f"{options.students} students hand in {size / 1000:.0f} kB twice in {options.seconds:g} s"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, stage = (options.keep or Path(scratch)).resolve(), course.stage(STAGE)
        folder.mkdir(parents=True, exist_ok=True)
        server = Server(folder, [first.student for first, _ in by_student])
        try:
            server.wait_until_quiet()
            faults = run_class(server, stage, by_student, options, rng)
        finally:
            left = server.stop()
        faults += [f"Process {process.pid} was left running." for process in left]
        faults += check_records(server, stage, by_student, folder)
        if "Traceback" in (log := server.log.read_text()):
            faults.append(f"The server's log has an error:\n{log}")
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
