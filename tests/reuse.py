"""What many tests need alike is made once a run, by the real code.

Only the repository's own course is remembered: no test edits it. A copy is always built afresh.
"""

import hashlib
import json
import multiprocessing
import os
from types import SimpleNamespace

from guesskit.authoring import build
from guesskit.checking import workers
from guesskit.course.lessons import render as render_lessons


def remember_lessons(patch, root):
    """Every grader renders its stage's lesson, which takes longer than most gradings."""
    render, texts = render_lessons.lesson_text, {}

    def lesson_text(course, stage, solved=False):
        if course.folder != root:
            return render(course, stage, solved)
        key = repr((course, stage, solved))
        if key not in texts:
            texts[key] = render(course, stage, solved)
        return texts[key]

    patch.setattr(render_lessons, "lesson_text", lesson_text)


def remember_packs(patch, root, folder):
    """Packs are kept in `folder`, where the run's other workers find them."""
    make = build.checks_and_answers

    def pack_for(course):
        if course.folder != root:
            return make(course)
        path = folder / f"pack-{hashlib.sha256(repr(course).encode()).hexdigest()}"
        if not path.exists():
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(json.dumps(make(course)), encoding="utf-8")
            draft.replace(path)
        return json.loads(path.read_bytes())

    patch.setattr(build, "checks_and_answers", pack_for)


def preload_workers(patch):
    """Workers fork from a process that has done their imports. The real command spawns them."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            ["guesskit.checking.grade", "guesskit.instructor.grade_class"]
        )
        patch.setattr(workers, "multiprocessing", SimpleNamespace(get_context=lambda _: context))
