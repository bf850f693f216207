"""The time to write the pages of a big made-up class, and to open and sort its class page.

Usage: python benchmarks/pages.py [SIZE]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from guesskit.course.load import load_course  # noqa: E402
from guesskit.reports.class_report import ClassReport  # noqa: E402
from guesskit.reports.html.pages import write_pages  # noqa: E402
from reports.made_up_results import made_up_class  # noqa: E402

SORT = """() => {
    const start = performance.now();
    document.querySelectorAll("#roll th button")[2].click();
    document.body.getBoundingClientRect();
    return performance.now() - start;
}"""


def measure(size, out):
    course = load_course(ROOT)
    results = made_up_class(course.stage("shapes"), size)
    start = time.process_time()
    write_pages(ClassReport(course.settings.title, course.settings.stages, results), out)
    print(f"writing: {(time.process_time() - start) / size * 1000:.2f} ms of CPU a student")
    print(f"index.html: {(out / 'index.html').stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto((out / "index.html").as_uri())
        print(f"opening: {time.perf_counter() - start:.2f} s")
        print(f"sorting by score: {page.evaluate(SORT):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(int(sys.argv[1]) if sys.argv[1:] else 5000, Path(folder))
