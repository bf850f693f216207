"""Time `guesskit review` in Chromium, from a key to the next hand-in, in a made-up class.

    python benchmarks/marking.py         # 5,000 students, a tenth of them troubled
    python benchmarks/marking.py 500

Every written answer is distinct, which is the worst case. One program of each kind is run, and
the others are stored with its results. Exits with 1 if a median misses the target.
"""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import Page, sync_playwright

from guesskit.checking import workers
from guesskit.instructor import result_cache
from guesskit.instructor.grade_class import grade

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from web.marking import essay_class

MOST_MS = 200
TIMES = 40
_NUMBERED = re.compile(r"Answer \d+\.")
_PRESS = """key => new Promise((done) => {
  const start = performance.now();
  const shown = () => requestAnimationFrame(() => done(performance.now() - start));
  new MutationObserver((_, observer) => {
    if (document.body.ariaBusy === "false") observer.disconnect(), shown();
  }).observe(document.body, { attributes: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def one_of_each_kind(course, jobs, *options):
    alike = {}
    for job in jobs:
        source = "".join(cell.source for cell in job.cells)
        alike.setdefault(_NUMBERED.sub("", source), []).append((job, _NUMBERED.findall(source)))
    firsts = {group[0][0].key: group for group in alike.values()}
    for first, (total, why) in workers.grade_jobs(
        course, [g[0][0] for g in firsts.values()], *options
    ):
        for job, numbers in firsts[first.key]:
            yield job, [total, replace(why, answer=why.answer + "".join(numbers))]


def graded_class(folder: Path, size: int) -> Path:
    course, files_of = essay_class.write_course(folder / "course"), essay_class.files_of

    def numbered(blank: str, number: int) -> dict[str, bytes]:
        files = files_of(blank, number).items()
        end = rb"(changes nothing\.|from 0\.|gives 0\.)"
        return {name: re.sub(end, rb"\1 Answer %d." % number, data) for name, data in files}

    with (
        patch.object(essay_class, "files_of", numbered),
        patch.object(result_cache, "grade_jobs", one_of_each_kind),
    ):
        download, sheet = essay_class.write_class(course, folder, size)
        grade(course, download, folder / "out", roster=sheet)
    return folder / "out"


def timed(page: Page, start: str, link: str, keys: str) -> list[float]:
    page.goto(start)
    page.get_by_role("link", name=link).click()
    page.locator("main.desk").wait_for()
    if keys == "1n":
        for key in ("i", "2", "Tab", "A", "Enter"):
            page.keyboard.press(key)
        page.locator(".item").wait_for()
    return [page.evaluate(_PRESS, key) for _ in range(TIMES) for key in keys]


def main() -> int:
    size = int(sys.argv[1]) if sys.argv[1:] else 5000
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        command = [sys.executable, "-m", "guesskit", "review", graded_class(Path(name), size)]
        began = time.perf_counter()
        with subprocess.Popen([*command, "--no-open"], stdout=subprocess.PIPE, text=True) as server:
            try:
                start = server.stdout.readline().split()[-1]
                print(json.dumps({"seconds_to_start": round(time.perf_counter() - began, 1)}))
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page()
                times = {
                    "next_hand_in": timed(page, start, "Unclear how to grade the code", "n"),
                    "accept_and_next": timed(page, start, "Unclear how to grade the code", "2"),
                }
                marking = timed(page, start, "Mark why", "1n")
                times |= {"apply_an_item": marking[::2], "next_answer": marking[1::2]}
            finally:
                server.kill()
    for what, own in times.items():
        print(
            json.dumps(
                {"ms": what, "median": round(statistics.median(own)), "most": round(max(own))}
            )
        )
    return int(any(statistics.median(own) >= MOST_MS for own in times.values()))


if __name__ == "__main__":
    sys.exit(main())
